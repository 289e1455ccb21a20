#!/bin/bash
# Installs the program from the output of `cargo package` and from a git URL, and runs each from another directory with
# an empty environment. Arguments go to `cargo install`, as in: ci/package.sh --debug
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

rm -f "$CARGO_TARGET_DIR"/package/*.crate
cargo package --locked --allow-dirty --no-verify
tar -xzf "$CARGO_TARGET_DIR"/package/*.crate -C "$work"
cargo install --locked --root "$work/from-package" --path "$work"/narcissus-sygus-* "$@"
cargo install --locked --root "$work/from-git" --git "file://$PWD" "$@"

cp sygus-benchmarks/strings/initials.sl "$work"
cd "$work"
for program in from-*/bin/narcissus-sygus; do
    env -i "$program" initials.sl | env -i "$program" check initials.sl
done
