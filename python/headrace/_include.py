"""Where the C and C++ headers are."""

from pathlib import Path


def get_include() -> str:
    """The folder to pass to a compiler's -I, for <headrace/tensor.cuh> and the other headers."""
    package = Path(__file__).resolve().parent
    installed = package / "include"
    return str(installed if installed.is_dir() else package.parent.parent / "include")
