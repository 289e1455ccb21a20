#!/bin/bash
# Tests `bench --slurm` on a private one-node cluster on loopback: ci/slurm.sh [PROGRAM]
set -euo pipefail
program=$(realpath "${1:-target/release/narcissus-sygus}")
cd "$(dirname "$0")/.."
ci/install.sh slurmctld slurmd slurm-client munge
PATH=$PATH:/usr/sbin
tasks=$PWD/sygus-benchmarks/strings

work=$(mktemp -d)
daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null; wait; rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
mkdir state spool
port=$((20000 + $$ % 5000 * 2))
host=$(hostname -s)
export SLURM_CONF=$work/slurm.conf
cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
MaxArraySize=3
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000
PartitionName=main Nodes=$host Default=YES State=UP
CONF

await() {
    for _ in {1..300}; do
        if "$@" >/dev/null 2>&1; then return; fi
        sleep 0.2
    done
    tail ./*.log >&2
    echo "gave up waiting for: $*" >&2
    return 1
}
is_idle() { [ "$(sinfo -h -o %t)" = idle ]; }
is_running() { [ -n "$(squeue -h -t running)" ]; }
is_empty() { [ -z "$(squeue -h)" ]; }

(umask 077 && head -c 128 /dev/urandom >munge.key)
munged --foreground --key-file "$work/munge.key" --socket "$work/munge.socket" --pid-file "$work/munge.pid" \
    --seed-file "$work/munge.seed" 2>munged.log &
daemons+=($!)
await test -S munge.socket
slurmctld -D 2>slurmctld.log &
daemons+=($!)
slurmd -D 2>slurmd.log &
daemons+=($!)
await is_idle

echo "An array gives each task one record for each solver, within MaxArraySize and with the CPUs that it requests."
solvers=(--config ours= --solver "job=sh -c 'echo job \$SLURM_ARRAY_TASK_ID \$SLURM_CPUS_PER_TASK \$SLURM_MEM_PER_NODE'")
"$program" bench "$tasks" "${solvers[@]}" --timeout 30 --results "it's.jsonl" --memory 1000 --slurm 5 \
    --sbatch=--partition=main
count=$(find "$tasks" -name '*.sl' | wc -l)
[ "$(wc -l <"it's.jsonl")" = $((2 * count)) ]
[ "$(grep -c '"verdict":"solved"' "it's.jsonl")" = "$count" ]
cpu_count=$(($(nproc) < 4 ? $(nproc) : 4))
[ "$(grep -o "\"output\":\"job [0-9]* $cpu_count 1512\"" "it's.jsonl" | sort -u | wc -l)" = 3 ]
[ ! -e "it's.jsonl.parts" ]

echo "The same command again runs nothing."
"$program" bench "$tasks" "${solvers[@]}" --timeout 30 --results "it's.jsonl" --memory 1000 --slurm 2 >/dev/null
[ "$(wc -l <"it's.jsonl")" = $((2 * count)) ]

echo "A signal cancels the array."
"$program" bench "$tasks" --solver "slow=sh -c 'sleep 600'" --timeout 600 --slurm 2 &
campaign=$!
await is_running
kill "$campaign"
wait "$campaign" || [ $? = 143 ]
await is_empty
[ ! -s results.jsonl ]
echo passed
