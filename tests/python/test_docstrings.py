"""help() says something about each public name."""

import dataclasses
import enum
import importlib
import inspect

import pytest

MODULES = ["", ".graph", ".utils", ".texture", ".system", ".typing", ".torch", ".jax"]


def is_ours(value):
    return getattr(value, "__module__", "").startswith("headrace")


def has_text(value, name):
    text = inspect.getdoc(value) or ""
    is_inherited = inspect.isclass(value) and not vars(value).get("__doc__")
    is_made_up = dataclasses.is_dataclass(value) and text.startswith(f"{name}(")
    return bool(text) and not is_inherited and not is_made_up


def members_of(kind):
    for base in filter(is_ours, kind.__mro__):
        for name in vars(base):
            value = getattr(kind, name, None)
            if name[0] != "_" and (inspect.isroutine(value) or inspect.isdatadescriptor(value)):
                yield name, value


@pytest.mark.parametrize("suffix", MODULES)
def test_each_public_name_has_a_docstring(suffix):
    module = importlib.import_module(f"headrace{suffix}")
    lacking = set() if module.__doc__ else {module.__name__}
    for name in module.__all__:
        value = getattr(module, name)
        if not callable(value) or not is_ours(value):
            continue
        if not has_text(value, value.__name__):
            lacking.add(value.__name__)
        if inspect.isclass(value) and not issubclass(value, enum.Enum):
            lacking |= {f"{name}.{each}" for each, it in members_of(value) if not has_text(it, "")}
    assert not lacking, " ".join(sorted(lacking))
