"""Runs clang-format, clang-tidy, ruff, mypy and stubtest on the tree, or on the files named.

With --format it rewrites files instead. clang-tidy and stubtest need the release build.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("bench", "examples", "include", "python", "src", "tests")
C_SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh"}
COMPILED_MODULES = ("headrace._core", "headrace.graph._native")


def run(*command: str) -> bool:
    environment = os.environ | dict.fromkeys(("PYTHONPATH", "MYPYPATH"), str(ROOT / "python"))
    result = subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
    )
    if result.returncode:
        print(" ".join(command[:4]), "...\n" + result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def tidy_commands(files: list[str]) -> list[tuple[str, ...]]:
    """One for each file that the build compiles; headers are checked through those."""
    commands = (ROOT / "build" / "release" / "compile_commands.json").read_text()
    compiled = {entry["file"] for entry in json.loads(commands)}
    build = ROOT / "build" / "lint"
    build.mkdir(exist_ok=True)
    # This flag is gcc's alone.
    (build / "compile_commands.json").write_text(re.sub(r" -mmemset-strategy=\S+", "", commands))
    chosen = sorted(compiled.intersection(files), key=os.path.getsize, reverse=True)
    return [("clang-tidy", "-p", str(build), "--quiet", file) for file in chosen]


def main(arguments: list[str]) -> int:
    named = [Path(name).resolve() for name in arguments if name != "--format"]
    paths = named or [path for folder in FOLDERS for path in (ROOT / folder).rglob("*")]
    c_files = [str(path) for path in paths if path.suffix in C_SUFFIXES]
    commands: list[tuple[str, ...]]
    if "--format" in arguments:
        commands = [("ruff", "check", "--fix", "--exit-zero"), ("ruff", "format")]
        commands += [("clang-format", "-i", *c_files)] if c_files else []
        return not all([run(*command) for command in commands])  # noqa: C419 (all must run)
    commands = [("mypy",), ("ruff", "check"), ("ruff", "format", "--check")]
    commands += [(sys.executable, "-m", "mypy.stubtest", *COMPILED_MODULES)]
    commands += [("clang-format", "--dry-run", "--Werror", *c_files)] if c_files else []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda command: run(*command), commands + tidy_commands(c_files)))
    print(f"lint: {sum(results)} checks are clean, {results.count(False)} are not")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
