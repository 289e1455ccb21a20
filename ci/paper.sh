#!/usr/bin/env bash
# Reruns Tables 1 and 2 of the Narcissus paper: ci/paper.sh TASKS PROPOSALS [RESULTS]
# PROPOSALS has NAME.json for each NAME.sl in TASKS. Runs are appended to RESULTS, and a rerun does only what is missing.
# ROWS (a regular expression), SEEDS, JOBS, PROGRAMS and BINARY change the defaults below.
set -euo pipefail
usage="usage: ci/paper.sh TASKS PROPOSALS [RESULTS]"
tasks=${1:?$usage}
proposals=${2:?$usage}
results=${3:-paper.jsonl}
programs=${PROGRAMS:-1000000}
root=$(dirname "$0")/..
[ -n "${BINARY:-}" ] || cargo build --release --locked --manifest-path "$root/Cargo.toml"

configs=()
row() {
    local name=$1 seeds=1 seed
    shift
    [[ $name =~ ${ROWS:-.} ]] || return 0
    [[ $name != genetic* ]] || seeds=${SEEDS:-5}
    for seed in $(seq "$seeds"); do
        configs+=(--config "$name/$seed=--proposals ${proposals@Q} --threads 1 --max-programs $programs --seed $seed $*")
    done
}
for search in genetic beam; do
    row "$search" --search "$search" --unify off
    row "$search-static" --search "$search" --unify off --guide static
    row "$search-unify" --search "$search"
done
row bfs --search bfs --unify off
row bfs-fragments --search bfs --unify off --fragments on
row proposals --search proposals
row auto
for signals in reuse,reg prefix,reg prefix,reuse prefix reuse reg; do
    row "genetic-$signals" --search genetic --unify off --signals "$signals"
done
"${BINARY:-$root/target/release/narcissus-sygus}" bench "$tasks" "${configs[@]}" \
    --timeout 300 --jobs "${JOBS:-1}" --results "$results"
