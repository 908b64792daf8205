"""Building C and C++ programs against the checkout's headers."""

import os
import subprocess
import sys
from pathlib import Path

from support import ROOT

INCLUDES = [f"-I{ROOT / 'include'}", "-isystem", str(ROOT / "build" / "release" / "dlpack")]


def find_cccl():
    homes = [Path(folder, "nvidia", "cu13") for folder in sys.path]
    homes += [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))]
    return next(
        path
        for home in homes
        for path in (home / "include" / "cccl", home / "include")
        if (path / "cuda/std/mdspan").exists()
    )


def build_and_run(command, tmp_path):
    program = tmp_path / "program"
    subprocess.run([*command, *INCLUDES, "-o", program], check=True)
    return subprocess.run([program], check=True, capture_output=True, text=True).stdout
