#!/usr/bin/env bash
# Runs the linters and every test. On Debian or Ubuntu it first installs what they need besides Rust.
set -euo pipefail
cd "$(dirname "$0")/.."
export CARGO_INCREMENTAL=0
step() { echo "== $1 (at $SECONDS s)"; }

step "installing"
ci/install.sh build-essential z3 shellcheck python3-venv
linters=target/linters
if [ ! -x $linters/bin/mypy ]; then
    python3 -m venv $linters
    $linters/bin/pip install -q ruff mypy
fi

step "linting"
cargo fmt --all --check
rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs
shellcheck -x .ci/run ci/*.sh
$linters/bin/ruff check --no-cache ci
$linters/bin/mypy --cache-dir $linters/cache --ignore-missing-imports --disallow-untyped-defs ci
cargo clippy --locked --workspace --all-targets --features kernel-benchmarks -- -D warnings
(
    # shellcheck source=ci/libz3.sh
    source ci/libz3.sh
    cargo clippy --locked --no-default-features --features z3 -- -D warnings
)
RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps
ci/cross.sh

step "testing"
cargo test --locked --no-fail-fast
step "testing the report in a browser"
ci/report.sh
step "testing the Python package"
ci/python.sh
step "testing on Slurm"
ci/slurm.sh target/debug/narcissus-sygus
step "testing the StarExec archive, with z3 linked in"
PROFILE=dev ci/starexec.sh target/starexec-debug.tar.gz --config profile.dev.package.narcissus-sygus.opt-level=0
step "done"
