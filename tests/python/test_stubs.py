"""The extension takes each keyword that its stub names.

stubtest checks the rest, but it passes over the parameters of a function with no text signature.
"""

import ast
from collections.abc import Iterator

import pytest

import headrace as hr
from headrace import _core
from support import ROOT, kernels


def list_keywords() -> Iterator[tuple[str, str, list[str]]]:
    stub = ast.parse((ROOT / "python" / "headrace" / "_core.pyi").read_text())
    classes = [(node.name, node) for node in stub.body if isinstance(node, ast.ClassDef)]
    for owner, scope in [("", stub), *classes]:
        for node in scope.body:
            if isinstance(node, ast.FunctionDef):
                names = [each.arg for each in node.args.args + node.args.kwonlyargs]
                if keywords := [name for name in names if name not in ("self", "cls")]:
                    yield owner, node.name, keywords


@pytest.mark.parametrize(("owner", "name", "keywords"), list(list_keywords()))
def test_each_keyword_is_taken(
    device: hr.Device, owner: str, name: str, keywords: list[str]
) -> None:
    view = hr.empty(1, "int32")
    examples = {
        "": _core,
        "Buffer": device.allocate(4),
        "Device": device,
        "Event": device.create_event(),
        "Kernel": kernels().fill,
        "Resource": device.memory_resource,
        "Stream": device.default_stream,
        "StridedMemoryView": view,
        "_Exports": view,
    }
    is_class = name in ("__new__", "__init__")
    function = getattr(_core, owner) if is_class else getattr(examples[owner], name)
    # Keywords are read in order, so an error that names the last has accepted the others.
    with pytest.raises(TypeError, match="unknown"):
        function(**dict.fromkeys([*keywords, "unknown"]))
