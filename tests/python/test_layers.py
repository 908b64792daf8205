"""Code calls and includes only what comes before it in the layers of docs/architecture.md."""

import graphlib
import json
import re
import subprocess
from pathlib import Path

import pytest

from support import ROOT


def within(parent, names):
    return [f"{parent}/{name}".rstrip("/.") for name in names.split()]


BASE = ["include/headrace", "src/base"]
BACKEND = [*BASE, "src/backend"]
INTERPRETER = [*BASE, *within("src/backend/cpu/ptx", "ir parse run")]
COMPILER = [*BASE, *within("src/compile", ". options types image source probe cache tools build")]
CORE = within(
    "src/core",
    "device batch lifetime tensor stream buffer race order memory texture kernel "
    "completion copy graph tune .",
)
EXTENSION = within("python/extension", "base handles arrays queue classes .")

# Each folder may use those before it in a stack.
STACKS = [
    [*INTERPRETER[:2], "src/backend/cpu/ptx", *INTERPRETER[2:]],
    [*BACKEND, "src/backend/cpu/ptx", "src/backend/cpu"],
    [*BACKEND, "src/backend/cuda"],
    [*COMPILER, "src/backend", *CORE],
    ["include/headrace", *EXTENSION],
]
# A header declares what these pairs' second folders define, and is all that the first may include.
THROUGH_A_HEADER = [
    ("src/backend/cpu", "src/backend/cpu/ptx/"),
    ("src/core/device", "src/backend/c"),
    ("python/extension", "src/"),
]


def may_use(user, used):
    user, used = str(Path(user).parent), str(Path(used).parent)
    return any(user in stack and used in stack[: stack.index(user) + 1] for stack in STACKS)


@pytest.fixture(scope="module")
def calls():
    """For each source file, the files whose symbols it uses, with one such symbol of each."""
    commands = json.loads((ROOT / "build" / "release" / "compile_commands.json").read_text())
    homes, needs = {}, {}
    for each in commands:
        source = Path(each["file"])
        if not any(source.is_relative_to(ROOT / top) for top in ("src", "python")):
            continue
        source = str(source.relative_to(ROOT))
        listing = subprocess.check_output(["nm", "-gP", each["output"]], cwd=each["directory"])
        symbols = [line.split()[:2] for line in listing.decode().splitlines()]
        homes |= {name: source for name, kind in symbols if kind != "U"}
        needs[source] = [name for name, kind in symbols if kind == "U"]
    assert len(needs) > 200
    return {user: {homes[n]: n for n in names if n in homes} for user, names in needs.items()}


def test_no_call_goes_against_the_layers(calls):
    against = [
        f"{user} uses {name} of {used}"
        for user, uses in calls.items()
        for used, name in uses.items()
        if not may_use(user, used)
        and not any(user.startswith(a) and used.startswith(b) for a, b in THROUGH_A_HEADER)
    ]
    assert not against, "\n".join(against)


@pytest.mark.parametrize("top", ["src/base", "src/core", "python/extension"])
def test_no_files_call_each_other_in_a_circle(calls, top):
    graphlib.TopologicalSorter({f: calls[f] for f in calls if f.startswith(top)}).prepare()


def test_no_include_goes_against_the_layers():
    against = []
    for top in ("include", "src", "python/extension"):
        for path in (ROOT / top).rglob("*.[ch]"):
            user = str(path.relative_to(ROOT))
            if "/prelude/" in user:  # kernels' headers, among them a cuda.h of ours
                continue
            for name in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', path.read_text(), re.M):
                homes = [
                    f"{home}/{name}" for home in (top, "src") if (ROOT / home / name).is_file()
                ]
                if re.fullmatch(r"cuda\w*\.h", name):
                    homes = [f"src/backend/cuda/{name}"]
                if name == "base/dlpack.h":  # it only stands for DLPack's own header
                    continue
                if ".." in name or (homes and not may_use(user, homes[0])):
                    against.append(f"{user} includes {name}")
    assert not against, "\n".join(against)


def test_work_reaches_a_back_end_by_one_function():
    slots = re.compile(r"stream->submit|graph->(launch|upload|free)\b")
    users = [p.name for p in (ROOT / "src" / "core").rglob("*.[ch]") if slots.search(p.read_text())]
    assert sorted(users) == ["batch.c", "fence.h", "nvtx.c"]
