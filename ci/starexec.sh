#!/bin/bash
# Builds the StarExec archive on Debian or Ubuntu, and tests it: ci/starexec.sh [ARCHIVE [CARGO_ARGUMENT...]]
# The archive holds libz3, every other library that the program loads, and their loader, so a node needs only /bin/sh.
set -euo pipefail
archive=$(realpath "${1:-narcissus-sygus-starexec.tar.gz}")
cd "$(dirname "$0")/.."
ci/install.sh z3
# shellcheck source=ci/libz3.sh
source ci/libz3.sh

profile=${PROFILE:-dist}
cargo build --locked --profile "$profile" --features z3 "${@:2}"
program=${CARGO_TARGET_DIR:-target}/${profile/#dev/debug}/narcissus-sygus

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/solver"/{bin,lib,licenses} "$work/unpacked here"
cp "$program" "$work/solver/bin/"
cp LICENSE "$work/solver/licenses/narcissus-sygus"
# The z3-solver wheel has no licence file, so the text comes from the z3 package.
for package in z3 libc6 libstdc++6; do
    cp "/usr/share/doc/$package/copyright" "$work/solver/licenses/$package"
done
ldd "$program" | grep -o '/[^ ]*' | xargs cp --dereference --target-directory "$work/solver/lib"
loader=$(cd "$work/solver/lib" && echo ld-*)
echo "$("$program" --version): a SyGuS synthesizer for all tracks, with z3 linked in." \
    >"$work/solver/starexec_description.txt"
# StarExec limits virtual memory, of which only part is ever resident, and each malloc arena reserves 64 MB of it. It
# merges stderr into the response, and kills a run at the wall-clock limit, before a `fail` at that time is printed.
cat >"$work/solver/bin/starexec_run_default" <<SCRIPT
#!/bin/sh
case \$0 in */*) bin=\${0%/*} ;; *) bin=. ;; esac
export MALLOC_ARENA_MAX=4
seconds=\${STAREXEC_WALLCLOCK_LIMIT%.*} megabytes=\${STAREXEC_MAX_MEM%.*}
exec "\$bin/../lib/$loader" --library-path "\$bin/../lib" "\$bin/narcissus-sygus" --quiet \\
    \${seconds:+--tlimit "\$((seconds * 1000 - 300))"} \${megabytes:+--memory "\$((megabytes * 2 / 5))"} \\
    -- "\$1" 2>/dev/null
SCRIPT
chmod +x "$work/solver/bin/starexec_run_default"
tar -czf "$archive" -C "$work/solver" bin lib licenses starexec_description.txt

# The second and third tasks need z3, which an empty PATH cannot supply.
tar -xzf "$archive" -C "$work/unpacked here"
for task in "$PWD"/sygus-benchmarks/{strings/initials,integers/clamp,invariants/transfer}.sl; do
    (cd "$work/unpacked here/bin" && env -i PATH= STAREXEC_WALLCLOCK_LIMIT=60 ./starexec_run_default "$task" "$work") |
        "$program" check "$task"
done
echo "wrote $archive"
