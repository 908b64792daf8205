"""The Python package installs into a clean environment outside the checkout, and works there.

HEADRACE_TEST_PYTHONS names the interpreters of the full matrix. Without it, this Python builds one
wheel from the sdist, unoptimised to save time.
"""

import functools
import os
import re
import shutil
import sys
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import pytest

from commands import COMPILERS, copy_consumer, run
from fake_driver import build_fake_driver
from support import ROOT

MATRIX = os.environ.get("HEADRACE_TEST_PYTHONS", "").split()
PYTHONS = MATRIX or [sys.executable]
ROUTES = ["wheel", "sdist", "git"] if MATRIX else ["wheel"]
BUILD_FLAGS = {} if MATRIX else {"SKBUILD_CMAKE_DEFINE": "CMAKE_C_FLAGS_RELEASE=-O0"}

pytestmark = pytest.mark.timeout(1200)


def make_environment(python: str, folder: Path) -> Path:
    assert shutil.which(python), (
        f"there is no {python}; name the ones to use: make matrix PYTHONS=..."
    )
    run(python, "-m", "venv", "environment", cwd=folder)
    return folder / "environment" / "bin" / "python"


def pip(python: Path, *arguments: object) -> str:
    """With none of the checkout's tools on the PATH, and no wheel from an earlier build."""
    folders = [each for each in os.get_exec_path() if Path(each) != ROOT / ".venv" / "bin"]
    command = python, "-m", "pip", *arguments, "--verbose", "--no-cache-dir"
    return run(*command, cwd=python.parent, PATH=os.pathsep.join(folders), **BUILD_FLAGS)


def check_no_toolkit_was_used(log: str) -> None:
    assert re.search(r"GPU back end uses the headers in .*/site-packages/nvidia/cu13/include", log)


def check_main_job(python: Path, folder: Path, **environment: object) -> str:
    """Gives the package's report on itself."""
    shutil.copy(ROOT / "examples" / "saxpy.py", folder)
    output = run(python, "saxpy.py", cwd=folder, **environment)
    assert "1000 of 1000" in output
    assert "A wrong call is refused" in output
    report = run(python, "-m", "headrace", cwd=folder, **environment)
    assert f"in {folder}" in report.splitlines()[0]
    assert re.search(r"driver +(CUDA \d|.*NVIDIA driver)", report), "no GPU back end"
    return report


def check_contents(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
    package = ROOT / "python"
    sources = [
        path for path in package.glob("headrace*/**/*") if path.suffix in (".py", ".pyi", ".typed")
    ]
    expected = {str(path.relative_to(package)) for path in sources}
    expected |= {f"headrace/{path.relative_to(ROOT)}" for path in ROOT.glob("include/headrace/*")}
    assert {"headrace/py.typed", "headrace/_core.pyi"} <= expected <= names
    (extension,) = (name for name in names - expected if not re.search("dist-info/|/lib/", name))
    assert re.fullmatch(r"headrace/_core\.cpython-.*\.so", extension)


@pytest.fixture(scope="module")
def sdist(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("sdist")
    script = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    run(sys.executable, "-c", script, folder, cwd=ROOT)
    (path,) = folder.glob("*.tar.gz")
    with tarfile.open(path) as archive:
        junk = r"^[^/]*/(build|dist|\.venv|\.deps|\.git)(/|$)|_cache/|__pycache__|\.so$"
        assert not [name for name in archive.getnames() if re.search(junk, name)]
    return path


@pytest.fixture(scope="module")
def wheel_for(sdist: Path, tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Path]:
    @functools.cache
    def build(python: str) -> Path:
        folder = tmp_path_factory.mktemp("wheel")
        builder = make_environment(python, folder)
        check_no_toolkit_was_used(pip(builder, "wheel", "--wheel-dir", folder, sdist))
        (wheel,) = folder.glob("*.whl")
        check_contents(wheel)
        return wheel

    return build


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("base", PYTHONS)
def test_the_main_job_runs(
    base: str, route: str, sdist: Path, wheel_for: Callable[[str], Path], tmp_path: Path
) -> None:
    python = make_environment(base, tmp_path)
    source = wheel_for(base) if route == "wheel" else sdist
    # After a name, pip 23 takes a git URL only if it has a host.
    repository = ROOT.as_uri().replace("file://", "git+file://localhost")
    url = repository if route == "git" else source.as_uri()
    extra = "" if shutil.which("clang") else "[cpu]"
    log = pip(python, "install", "--no-compile", f"headrace{extra} @ {url}", "numpy")
    if route != "wheel":
        check_no_toolkit_was_used(log)
    check_main_job(python, tmp_path)

    script = "import headrace; print(headrace.get_include(), end='')"
    assert Path(run(python, "-c", script, cwd=tmp_path)).is_relative_to(tmp_path)
    package = run(python, "-m", "headrace", "--cmake-dir", cwd=tmp_path).strip()
    project = copy_consumer(tmp_path / "project")
    run("cmake", "-GNinja", "-Bbuild", f"-Dheadrace_DIR={package}", cwd=project)
    run("cmake", "--build", "build", cwd=project)
    for program in "shared", "static":
        assert "1000 of 1000" in run(project / "build" / program, cwd=project, **COMPILERS)

    if not extra:
        no_compiler = {"PATH": python.parent, "HEADRACE_DEVICE": "cpu"}
        error = run(python, "saxpy.py", cwd=tmp_path, fails=True, **no_compiler)
        assert 'pip install "headrace[cpu]"' in error.splitlines()[-1]


if MATRIX:

    def test_the_cpu_extra_brings_a_compiler(
        wheel_for: Callable[[str], Path], tmp_path: Path
    ) -> None:
        python = make_environment(PYTHONS[-1], tmp_path)
        pip(python, "install", f"headrace[cpu] @ {wheel_for(PYTHONS[-1]).as_uri()}", "numpy")
        report = check_main_job(python, tmp_path, PATH=python.parent, HEADRACE_DEVICE="cpu")
        assert "site-packages/ziglang/zig" in report

    @pytest.mark.parametrize("major", [12, 13])
    def test_a_cuda_extra_brings_nvrtc_and_its_headers(
        major: int, wheel_for: Callable[[str], Path], tmp_path: Path
    ) -> None:
        python = make_environment(PYTHONS[-1], tmp_path)
        pip(python, "install", f"headrace[cu{major}] @ {wheel_for(PYTHONS[-1]).as_uri()}")
        driver = build_fake_driver(tmp_path, 1000 * major + 40)
        report = run(
            python, "-m", "headrace", cwd=tmp_path, LD_LIBRARY_PATH=driver, HEADRACE_DEVICE="cuda"
        )
        section = report.split("\n\n")[2].splitlines()
        assert f" {major}." in section[1]
        elsewhere = [line.split()[0] for line in section[1:] if str(tmp_path) not in line]
        assert elsewhere == (["nvcc"] if major == 12 else [])
