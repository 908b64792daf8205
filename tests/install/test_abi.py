"""tools/abi.py tells a break from an addition."""

import shutil
import sys
from pathlib import Path

import pytest

from commands import run
from support import ROOT

BREAK, ADDITION = "break programs", "record them with `make abi`"
FIELD, END = "uint64_t shmem_size;", "} hr_launch_config;"


@pytest.mark.parametrize(
    ("header", "old", "new", "verdict", "detail"),
    [
        ("status.h", "RACE = 13", "RACE = 99", BREAK, "HR_ERROR_RACE was `13`, and is `99`"),
        ("status.h", "HR_OK = 0,", "HR_OK = 0, HR_NEW = 99,", ADDITION, "constant HR_NEW"),
        ("tensor.h", "HR_MAX_RANK 64", "HR_MAX_RANK 8", BREAK, "size hr_tensor was"),
        ("launch.h", "HR_LAUNCH_COOPERATIVE = 1,", "", BREAK, "HR_LAUNCH_COOPERATIVE is gone"),
        ("launch.h", FIELD, "int64_t shmem_size;", BREAK, "`136 int64_t`"),
        ("launch.h", END, "uint64_t more;" + END, ADDITION, "hr_launch_config.more"),
        ("launch.h", FIELD, "uint64_t more;" + FIELD, BREAK, "more is new, but lies within"),
        ("types.h", "    void *data;", "void *data, *more;", BREAK, "size hr_owner was `16`"),
        ("device.h", "count(int *count)", "count(size_t *count)", BREAK, "`hr_status(size_t*)`"),
        (
            "device.h",
            "HR_API int hr_device_arch",
            "int hr_device_arch",
            "no header",
            "hr_device_arch",
        ),
        ("device.h", "hr_device_arch", "hr_device_sm", "not exported", "hr_device_sm"),
    ],
)
def test_a_change_is_named(
    tmp_path: Path, header: str, old: str, new: str, verdict: str, detail: str
) -> None:
    include = shutil.copytree(ROOT / "include", tmp_path / "include")
    tool = sys.executable, ROOT / "tools" / "abi.py", "--include", include
    path = include / "headrace" / header
    path.write_text(path.read_text().replace(old, new))
    output = run(*tool, cwd=tmp_path, fails=True)
    assert verdict in output
    assert detail in output
