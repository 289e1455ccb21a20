#!/bin/bash
# Tests the HTML report of `bench` in headless Chromium. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."
command -v chromium >/dev/null || ci/install.sh chromium
cargo test --locked --lib "$@" -- --ignored bench::
