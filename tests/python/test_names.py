"""Every public name and parameter of cuda.core is here, unless the manual calls it absent."""

import enum
import importlib
import inspect
import re

import pytest

from support import ROOT

MANNERS = ("__repr__", "__enter__", "__int__", "__bool__")


def keywords_of(function):
    """None if they cannot be told, or if any will do."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    if any(each.kind == each.VAR_KEYWORD for each in parameters):
        return None
    kinds = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {each.name for each in parameters if each.kind in kinds} - {"self", "cls"}


def members_of(owner):
    if inspect.ismodule(owner):
        public = getattr(owner, "__all__", dir(owner))
        homes = {name: getattr(getattr(owner, name), "__module__", "cuda.core") for name in public}
        return {name for name in public if homes[name].startswith(("cuda.core", "headrace"))}
    names = set(dir(owner)).union(
        *(vars(each).get("__annotations__", ()) for each in owner.__mro__)
    )
    inherited = {name for name in MANNERS if getattr(owner, name, 0) is getattr(object, name, 1)}
    return set(owner.__members__) if issubclass(owner, enum.Enum) else names - inherited


def lacking(theirs, ours, prefix):
    for name in sorted(members_of(theirs)):
        if name.startswith("_") and name not in MANNERS:
            continue
        model = getattr(theirs, name, None)
        if name not in members_of(ours) and not (inspect.ismodule(ours) and hasattr(ours, name)):
            yield prefix + name
        elif callable(model) and name not in MANNERS and not isinstance(model, enum.EnumMeta):
            missing = (keywords_of(model) or set()) - (keywords_of(getattr(ours, name)) or set())
            yield from (f"{prefix}{name}({each}=)" for each in sorted(missing))
        if inspect.ismodule(theirs) and inspect.isclass(model) and hasattr(ours, name):
            yield from lacking(model, getattr(ours, name), f"{prefix}{name}.")


@pytest.mark.parametrize("part", ["", ".graph", ".texture", ".typing", ".utils"])
def test_what_cuda_core_has_is_here_or_is_called_absent(part):
    theirs, ours = (
        pytest.importorskip("cuda.core" + part),
        importlib.import_module("headrace" + part),
    )
    section = (ROOT / "docs" / "cuda-core.md").read_text().partition("\n## What is absent")[2]
    absent = set(re.findall(r"`([^`]+)`", section))
    assert [
        name
        for name in lacking(theirs, ours, part[1:] + "." * bool(part))
        if not {name, name.rpartition(".")[2]} & absent
    ] == []
