import runpy

import pytest

from support import ROOT


@pytest.mark.parametrize(
    ("name", "result"), [("saxpy", "1000 of 1000"), ("torch_autograd", "default stream: right")]
)
def test_an_example_checks_its_own_result(device, capsys, name, result):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert result in capsys.readouterr().out
