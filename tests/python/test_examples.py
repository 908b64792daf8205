import re
import runpy
from pathlib import Path

import pytest

from support import ROOT

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("saxpy.py", "1000 of 1000"),
        ("softmax.py", "right in float64"),
        ("torch_autograd.py", "default stream: right"),
    ],
)
def test_an_example_checks_its_own_result(device, capsys, name, result):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert result in capsys.readouterr().out


def test_the_matrix_multiply_for_hopper_is_right(hopper, capsys):
    runpy.run_path(str(EXAMPLES / "hopper_matmul.py"), run_name="__main__")
    assert "right, with" in capsys.readouterr().out


def is_run(file: Path) -> bool:
    """A C program is run by ctest, a script by a test that names it, and the rest by a program."""
    if file.suffix == ".c":
        tests = (ROOT / "build" / "release" / "examples" / "CTestTestfile.cmake").read_text()
        return re.search(rf"\bexample_{file.stem}\b", tests) is not None
    if file.suffix == ".py":
        users = list((ROOT / "tests").rglob("test_*.py"))
    else:
        users = [*EXAMPLES.glob("*.c"), *EXAMPLES.glob("*.cu"), *EXAMPLES.glob("*.py")]
        users += (ROOT / "docs").glob("*.md")
    return any(file.name in user.read_text() for user in users if user != file)


def test_every_example_is_run_by_a_test():
    files = [path for path in EXAMPLES.glob("[!.]*.*") if path.name != "CMakeLists.txt"]
    assert files
    assert [file.name for file in files if not is_run(file)] == []
