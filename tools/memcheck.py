"""Runs the GPU's tests under compute-sanitizer: all of them, or the parts whose names hold a word.

Each part has a process of its own, as a fault spoils every later test of its process.
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CTEST = ["ctest", "--test-dir", "build/release"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-rfx", "--tb=short", "-p", "no:cacheprovider"]
ENVIRONMENT = {
    "HEADRACE_TEST_GPU": "1",
    "HEADRACE_TEST_MEMCHECK": "1",
    "HEADRACE_DEVICE": "cuda",
    "CUDA_DEVICE_MAX_CONNECTIONS": "8",  # the default, as the tests' 32 make each start slow
}
# docs/profilers.md gives the reasons for these options, and for what runs alone.
TOOL = [
    "compute-sanitizer",
    "--report-api-errors=no",
    "--show-backtrace=device",
    "--track-stream-ordered-races=no",
    "--require-cuda-init=no",
    "--max-connections=1000",
    "--print-limit=5",
    "--error-exitcode=1",
]
CONDITIONAL_PROGRAMS = ("conformance_graph", "example_conjugate_gradient")
NO_TESTS_CHOSEN = 5


class Part(NamedTuple):
    name: str
    command: list[str]
    is_alone: bool = False


def find_parts() -> list[Part]:
    files = sorted([*ROOT.glob("tests/python/test_*.py"), *ROOT.glob("tests/corpus/test_*.py")])
    files.sort(key=lambda file: "_python(" not in file.read_text())  # the slow ones first
    parts = [
        Part(file.stem, [*PYTEST, "-m", "not conditional and not no_memcheck", str(file)])
        for file in files
    ]
    parts.append(Part("conditional", [*PYTEST, "-m", "conditional and not no_memcheck"], True))
    listing = [*CTEST, "--show-only=json-v1", "-R", "conformance|example", "-E", "cubin"]
    for test in json.loads(subprocess.check_output([*listing, "-FS", "."], cwd=ROOT))["tests"]:
        command = [*CTEST, "--output-on-failure", "-R", f"^{test['name']}$"]
        parts.append(Part(test["name"], command, test["name"] in CONDITIONAL_PROGRAMS))
    return parts


def is_clean(part: Part) -> bool:
    start = time.monotonic()
    result = subprocess.run(
        [*TOOL, *part.command],
        cwd=ROOT,
        env=os.environ | ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    has_passed = result.returncode in (0, NO_TESTS_CHOSEN)
    clean = has_passed and "ERROR SUMMARY: 0 errors" in result.stdout
    verdict = "clean" if clean else "NOT CLEAN"
    print(
        f"# {part.name}: {verdict}, {time.monotonic() - start:.0f} s\n{result.stdout}", flush=True
    )
    return clean


def main(words: list[str]) -> int:
    parts = [part for part in find_parts() if not words or any(map(part.name.__contains__, words))]
    together = [part for part in parts if not part.is_alone]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 12)) as pool:
        verdicts = zip(together, pool.map(is_clean, together), strict=True)
        failed = [part.name for part, clean in verdicts if not clean]
    failed += [part.name for part in parts if part.is_alone and not is_clean(part)]
    print(f"{len(parts) - len(failed)} of {len(parts)} parts are clean.", *failed)
    return bool(failed or not parts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
