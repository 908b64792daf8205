"""Prints what is installed and what is missing. Exits with 1 if kernels cannot be compiled."""

import argparse
import io
import os
import platform
import sys

from . import __version__, _core


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m headrace", description=__doc__)
    parser.add_argument(
        "--cmake-dir", action="store_true", help="print the folder to give CMake as headrace_DIR"
    )
    if parser.parse_args().cmake_dir:
        folder = os.path.join(os.path.dirname(__file__), "lib", "cmake", "headrace")
        if not os.path.isdir(folder):
            parser.exit(1, "this copy of Headrace is not from a wheel; run `cmake --install`\n")
        sys.stdout.buffer.write(os.fsencode(folder) + b"\n")
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path may hold any bytes
    # Shown first, in case the driver hangs.
    print(f"Headrace {__version__}, in {os.path.dirname(__file__)}")
    print(f"Python {platform.python_version()}, on {platform.platform()}\n", flush=True)
    text, is_ready = _core.diagnose()
    print(text, end="")
    return 0 if is_ready else 1


if __name__ == "__main__":
    sys.exit(main())
