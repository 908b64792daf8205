"""The tree compiles with the system's clang. The other builds use `cc`, which is gcc as a rule, and
clang-tidy is newer than most systems' clang."""

import json
import os
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from commands import run
from support import ROOT


@pytest.mark.skipif(not shutil.which("clang"), reason="there is no clang on the PATH")
def test_clang_accepts_every_c_file_without_a_warning(tmp_path: Path) -> None:
    flags = "-DCMAKE_C_COMPILER=clang", f"-DPython_EXECUTABLE={sys.executable}"
    run("cmake", "--preset", "release", "-S", ROOT, "-B", tmp_path, *flags, cwd=tmp_path)
    entries = json.loads((tmp_path / "compile_commands.json").read_text())
    # A real build would replace the checkout's extension module.
    ours = {e["file"]: e["command"] for e in entries if Path(e["file"]).is_relative_to(ROOT)}
    commands = [shlex.split(command) for file, command in ours.items() if file.endswith(".c")]
    assert len(commands) > len(list(ROOT.glob("src/**/*.c")))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda each: run(*each, "-fsyntax-only", "-Werror", cwd=tmp_path), commands))
