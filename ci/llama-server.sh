#!/usr/bin/env bash
# Tests live proposals against a real llama-server on loopback: ci/llama-server.sh [BINARY]
# Needs micromamba (unless llama-server is on PATH), python3 and curl. What it installs is kept in $LLAMA_TOOLS.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${LLAMA_TOOLS:-$PWD/target/llama}
model=HuggingFaceTB/SmolLM2-135M-Instruct
task=tests/proposals/initials.sl
binary=${1:-target/release/narcissus-sygus}
[ $# -gt 0 ] || cargo build --release --locked

mkdir -p "$tools"
PATH=$PATH:$tools/conda/bin
command -v llama-server >/dev/null || micromamba create -q -y -p "$tools/conda" -c conda-forge 'llama.cpp=*=cpu*'
if [ ! -f "$tools/model.gguf" ]; then
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install -q gguf huggingface_hub safetensors
    "$tools/python/bin/python" ci/llama-gguf.py "$model" "$tools/partial.gguf"
    mv "$tools/partial.gguf" "$tools/model.gguf"
fi

scratch=$(mktemp -d)
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
export NARCISSUS_API_KEY=key-for-this-test-only
llama-server --model "$tools/model.gguf" --host 127.0.0.1 --port "$port" --api-key "$NARCISSUS_API_KEY" \
    --threads 1 --parallel 2 --ctx-size 4096 >"$scratch/server.log" 2>&1 &
server=$!
trap '[ -z "$server" ] || kill "$server"; rm -rf "$scratch"' EXIT
fail() {
    echo "$1" >&2
    tail "$scratch/server.log" >&2
    exit 1
}
curl --silent --fail --retry 60 --retry-delay 1 --retry-all-errors "http://127.0.0.1:$port/health" >/dev/null ||
    fail "llama-server did not start"

ask=(--endpoint "http://127.0.0.1:$port/v1" --model "$model" --max-tokens 40 --cache "$scratch/cache")
count() { python3 -c 'import json, sys; print(len(json.load(sys.stdin)["completions"]))' <"$1"; }

# Three samples are more than the server has slots for, so it refuses `n`.
"$binary" propose "$task" "${ask[@]}" --samples 3 >"$scratch/proposals.json"
[ "$(count "$scratch/proposals.json")" = 3 ] || fail "expected three replies"
"$binary" propose "$task" "${ask[@]}" --samples 2 --reprompt 1 >"$scratch/revised.json"
[ "$(count "$scratch/revised.json")" = 4 ] || fail "expected two replies and their revisions"
"$binary" "$task" --proposals "$scratch/proposals.json" | "$binary" check "$task" -

NARCISSUS_API_KEY=a-wrong-key "$binary" "$task" "${ask[@]}" 2>"$scratch/refused" | "$binary" check "$task" -
grep -q 'HTTP 401' "$scratch/refused" || fail "a wrong key was not reported"
! grep -rq "$NARCISSUS_API_KEY" "$scratch/cache" || fail "the key is in the cache"

kill "$server"
wait "$server" || true
server=
"$binary" propose "$task" "${ask[@]}" --samples 3 | cmp - "$scratch/proposals.json" || fail "the cache was not used"
cat "$scratch/proposals.json"
echo "live proposals work with llama-server"
