"""Locates z3, and runs the `narcissus-sygus` command."""

import os
import sys

from . import _native


def locate_z3() -> str | None:
    """Return the path of the program that the z3-solver distribution installed, if there is one.

    The RECORD file is read directly, since importing `importlib.metadata` takes longer than solving most problems.
    """
    for directory in filter(os.path.isabs, sys.path):
        try:
            for name in os.listdir(directory):
                if name.startswith("z3_solver-") and name.endswith(".dist-info"):
                    return _find_recorded_z3(directory, name)
        except OSError:
            continue
    return None


def _find_recorded_z3(directory: str, metadata_name: str) -> str | None:
    with open(os.path.join(directory, metadata_name, "RECORD"), encoding="utf-8") as record:
        files = [line.partition(",")[0] for line in record]
    # `pip install --target` moves the program to bin/ without updating RECORD.
    candidates = [file for file in files if file.endswith(("/z3", "/z3.exe"))] + ["bin/z3"]
    return next(filter(os.path.isfile, (os.path.join(directory, file) for file in candidates)), None)


def main() -> int:
    """Run the command line, and return its exit code."""
    import signal

    # Python's handler would defer SIGINT until the extension module returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command_line(sys.argv, os.path.realpath(sys.argv[0]))
