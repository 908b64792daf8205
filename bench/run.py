"""Runs the benchmarks named, or all that need a GPU, each in a process of its own."""

import importlib.util
import subprocess
import sys
import time
from pathlib import Path

import headrace as hr

FOLDER = Path(__file__).resolve().parent
ON_GPU = (
    "launch",
    "startup",
    "arrays",
    "memory",
    "graphs",
    "completion",
    "races",
    "checks",
    "hopper",
    "contexts",
    "order",
    "wall",
    "overlap",
    "operators",
    "tuning",
)
PEERS = {"cuda.core": "cuda-core", "cupy": "cupy-cuda13x", "torch": "torch", "triton": "triton"}


def main(names: list[str]) -> int:
    device = hr.Device()
    print(f"On {device.name}, with Python {sys.version.split()[0]}", flush=True)
    if device.is_cpu and not names:
        print("There is no GPU, so only the CPU device is measured.")
        names = ["cpu_device"]
    names = names or list(ON_GPU)
    if set(names) & set(ON_GPU):
        missing = [package for module, package in PEERS.items() if not is_installed(module)]
        if missing:
            print(f"The peers are needed: {sys.executable} -m pip install {' '.join(missing)}")
            return 1
    failures = 0
    for name in names:
        print(f"\n# {name}", flush=True)
        start = time.monotonic()
        failures += (
            subprocess.run([sys.executable, FOLDER / f"{name}.py"], check=False).returncode != 0
        )
        print(f"({time.monotonic() - start:.0f} s)", flush=True)
    return failures


def is_installed(module: str) -> bool:
    parent = module.rpartition(".")[0]
    return (not parent or is_installed(parent)) and importlib.util.find_spec(module) is not None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
