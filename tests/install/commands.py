"""Running programs as a user would who has no checkout and no CUDA toolkit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

DROPPED = {"PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "LIBRARY_PATH"}


def run(*command: object, cwd: Path, fails: bool = False, **changes: object) -> str:
    """All that the command prints. Keywords set variables of its environment."""
    environment = {name: value for name, value in os.environ.items() if name not in DROPPED}
    environment["HEADRACE_CACHE_DIR"] = str(cwd / "cache")
    environment |= {name: str(value) for name, value in changes.items()}
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert bool(result.returncode) == fails, result.stdout
    return result.stdout


# Where the machine has no clang or NVRTC, a C program finds them among these tests' own packages.
COMPILERS = {"VIRTUAL_ENV": sys.prefix}


def copy_consumer(folder: Path) -> Path:
    """Makes `folder` someone else's CMake project, which uses Headrace."""
    here = Path(__file__).parent
    shutil.copytree(here / "consumer", folder, dirs_exist_ok=True)
    shutil.copy(here.parent.parent / "examples" / "saxpy.c", folder)
    return folder
