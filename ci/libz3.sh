#!/usr/bin/env bash
# Installs a current libz3 under target/ and exports the variables that link it: source ci/libz3.sh
# The z3 crate needs libz3 4.13.3 or later, which is newer than Debian 12's. This one is Z3's own
# build, from the z3-solver wheel.
libz3_root=$PWD/target/libz3
if [ ! -e "$libz3_root/z3/lib/libz3.so" ]; then
    ci/install.sh python3-venv
    python3 -m venv "$libz3_root-installer"
    "$libz3_root-installer/bin/pip" install -q --target "$libz3_root" z3-solver
fi
Z3_SYS_Z3_VERSION=$("$libz3_root/bin/z3" --version | cut -d' ' -f3)
export Z3_SYS_Z3_VERSION Z3_NO_PKG_CONFIG=1 Z3_LIBRARY_PATH_OVERRIDE=$libz3_root/z3/lib
export LD_LIBRARY_PATH=$Z3_LIBRARY_PATH_OVERRIDE${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
