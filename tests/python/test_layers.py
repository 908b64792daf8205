"""Includes follow the layers of docs/architecture.md."""

import re

import pytest

from support import ROOT

# What a folder may include from src/. The longest match counts.
ALLOWED = {
    "include": (),
    "python/extension": (),
    "src/base": ("base",),
    "src/backend": ("base", "backend"),
    "src/backend/cpu": ("base", "backend", "backend/cpu", "backend/cpu/ptx"),
    "src/backend/cpu/ptx": ("base", "backend/cpu/ptx"),
    "src/backend/cuda": ("base", "backend", "backend/cuda"),
    "src/compile": ("base", "compile/*"),
    "src/core": ("base", "backend", "compile/*", "core/*"),
}
PRELUDE = ROOT / "src" / "compile" / "prelude"  # kernels' headers, among them a cuda.h of ours


def includes_in(folder):
    inner = [ROOT / other for other in ALLOWED if other.startswith(folder + "/")]
    for path in (ROOT / folder).rglob("*"):
        if path.suffix in (".c", ".h") and not any(map(path.is_relative_to, [*inner, PRELUDE])):
            for name in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', path.read_text(), re.M):
                yield path, name


def is_allowed(folder, name):
    if re.fullmatch(r"cuda\w*\.h", name):
        return folder == "src/backend/cuda"
    if ".." in name:
        return False
    if not (ROOT / "src" / name).is_file():
        return True
    home = name.rpartition("/")[0]
    return home in ALLOWED[folder] or home.split("/")[0] + "/*" in ALLOWED[folder]


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_layer_includes_only_what_lies_below_it(folder):
    found = list(includes_in(folder))
    assert found
    assert [(path.name, name) for path, name in found if not is_allowed(folder, name)] == []
