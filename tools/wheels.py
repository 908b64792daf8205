"""Builds the source archive and the manylinux wheels into dist/, and checks and tries each.

Arguments choose the Pythons, as in `3.12 3.14t`. micromamba fetches them from conda-forge, with a
compiler that links against glibc 2.28. Nothing is published.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS, DIST = ROOT / "build" / "wheels", ROOT / "dist"
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15")
MACHINE = platform.machine()
CONDA_PLATFORM = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[MACHINE]


def run(*command: object, cwd: Path = ROOT, **variables: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    words = [str(word) for word in command]
    subprocess.run(words, cwd=cwd, env=environment | variables, check=True)


def fetch(name: str, *packages: str) -> Path:
    """The folder of programs of an environment that has these packages."""
    folder = TOOLS / name
    if not (folder / "bin").exists():
        run("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages)
    return folder / "bin"


def fetch_python(version: str) -> Path:
    abi = "cp" + version.replace(".", "")
    return fetch(abi, f"python={version.rstrip('t')}", f"python_abi=*=*_{abi}", "pip") / "python"


def build_wheel(python: Path, archive: Path, compiler: Path, scratch: Path) -> Path:
    run(
        python, "-m", "pip", "wheel", "-q", "--no-cache-dir", archive, cwd=scratch, CC=str(compiler)
    )
    (built,) = scratch.glob("*.whl")
    repair = "auditwheel", "repair", "--plat", f"manylinux_2_28_{MACHINE}", "--only-plat"
    run(sys.executable, "-m", *repair, built, cwd=scratch)
    (repaired,) = scratch.glob("wheelhouse/*.whl")
    return Path(shutil.copy(repaired, DIST))


def try_wheel(python: Path, wheel: Path, scratch: Path) -> None:
    run(python, "-m", "venv", scratch / "environment")
    python = scratch / "environment" / "bin" / "python"
    run(python, "-m", "pip", "install", "-q", f"{wheel}[cpu]", "numpy", cwd=scratch)
    run(python, ROOT / "examples" / "saxpy.py", cwd=scratch, HEADRACE_DEVICE="cpu")


def main(versions: list[str]) -> int:
    if not shutil.which("micromamba"):
        print("This needs micromamba on the PATH. See https://mamba.readthedocs.io")
        return 1
    programs = fetch("compiler", f"gcc_{CONDA_PLATFORM}=14", f"sysroot_{CONDA_PLATFORM}=2.28")
    shutil.rmtree(DIST, ignore_errors=True)
    run(sys.executable, "-m", "build", "--sdist", "--outdir", DIST)
    (archive,) = DIST.iterdir()
    for version in versions or PYTHONS:
        python, compiler = fetch_python(version), programs / f"{MACHINE}-conda-linux-gnu-cc"
        with tempfile.TemporaryDirectory() as scratch:
            try_wheel(python, build_wheel(python, archive, compiler, Path(scratch)), Path(scratch))
    run(sys.executable, "-m", "twine", "check", "--strict", *sorted(DIST.iterdir()))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
