#!/bin/bash
# Type-checks the crate for macOS and Windows, where rustup can add their standard libraries. Arguments go to
# `cargo check`.
set -euo pipefail
cd "$(dirname "$0")/.."

# Nothing is linked, so the C and assembly files of dependencies need no cross compiler, only an empty archive.
archiver=$(realpath -m "${CARGO_TARGET_DIR:-target}/empty-archiver")
mkdir -p "${archiver%/*}"
cat >"$archiver" <<'SCRIPT'
#!/bin/sh
for argument; do case $argument in *.a) : >"${argument#-out:}" ;; esac; done
SCRIPT
chmod +x "$archiver"

for target in aarch64-apple-darwin x86_64-pc-windows-msvc; do
    if [ ! -d "$(rustc --print target-libdir --target $target)" ] && ! timeout 120 rustup target add $target >/dev/null 2>&1; then
        echo "skipped $target: its standard library is not available"
        continue
    fi
    TARGET_CC=true TARGET_AR=$archiver cargo check --locked --target $target "$@"
done
