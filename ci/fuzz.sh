#!/bin/bash
# Fuzzes the parsers with libFuzzer on stable Rust: ci/fuzz.sh [SECONDS [TARGET...]]. Findings go to fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-900}
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || mapfile -t targets < <(basename -s .rs fuzz/fuzz_targets/*.rs)

RUSTFLAGS="--cfg fuzzing -C passes=sancov-module"
for feature in level=4 inline-8bit-counters pc-table trace-compares; do
    RUSTFLAGS+=" -C llvm-args=-sanitizer-coverage-$feature"
done
export RUSTFLAGS

for target in "${targets[@]}"; do
    mkdir -p fuzz/{corpus,artifacts}/"$target"
    # With --target, build scripts and macros are not instrumented.
    cargo run --release --manifest-path fuzz/Cargo.toml --target host-tuple --example "$target" -- \
        "fuzz/corpus/$target" sygus-benchmarks tests -artifact_prefix="fuzz/artifacts/$target/" \
        -dict=fuzz/sygus.dict -max_len=4096 -timeout=20 -max_total_time="$seconds"
done
