"""A libcuda.so.1 that lists two GPUs and does nothing else, for tests of finding devices."""

import subprocess
from pathlib import Path


def build_fake_driver(folder: Path, version: int, init_result: int = 0) -> Path:
    """Gives the folder to put in LD_LIBRARY_PATH."""
    macros = [f"-DVERSION={version}", f"-DINIT_RESULT={init_result}"]
    source, library = Path(__file__).with_suffix(".c"), folder / "libcuda.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", *macros, source, "-o", library], check=True)
    return folder
