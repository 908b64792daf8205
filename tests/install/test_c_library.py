"""Programs outside the tree build against what `cmake --install` gives, after it has been moved."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import headrace as hr
from commands import COMPILERS, copy_consumer, run
from support import ROOT


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", ROOT / "build" / "release", "--prefix", folder / "first", cwd=folder)
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def project(tmp_path: Path) -> Path:
    return copy_consumer(tmp_path)


def check_saxpy(program: Path, is_shared: bool) -> None:
    assert "1000 of 1000" in run(program, cwd=program.parent, **COMPILERS)
    needs = run("readelf", "--dynamic", program, cwd=program.parent)
    assert ("[libheadrace.so.1]" in needs) == is_shared


def configure(project: Path, prefix: Path, *flags: str, fails: bool = False) -> str:
    found_by = f"-DCMAKE_PREFIX_PATH={prefix}"
    return run("cmake", "-GNinja", "-Bbuild", found_by, *flags, cwd=project, fails=fails)


def test_the_tree_has_the_libraries_and_every_header_and_names_no_folder(prefix: Path) -> None:
    libraries = {path.name for path in prefix.rglob("libheadrace.*")}
    assert libraries == {
        f"libheadrace.{end}" for end in ("a", "so", "so.1", f"so.{hr.__version__}")
    }
    headers = [
        {path.relative_to(top) for path in top.glob("include/**/*")} for top in (prefix, ROOT)
    ]
    assert headers[0] == headers[1]
    for path in (*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")):
        assert not any(str(top) in path.read_text() for top in (ROOT, prefix.parent, sys.prefix))


def test_the_static_library_defines_only_prefixed_names(prefix: Path) -> None:
    archive = next(prefix.rglob("libheadrace.a"))
    symbols = run("nm", "--extern-only", "--defined-only", archive, cwd=prefix)
    # NVTX's are weak, so that a program's own copy replaces them.
    assert set(re.findall(r"^\w+ [^VW] ([^_\n]*)", symbols, re.M)) == {"hr", "hri"}


def test_cmake_links_either_library_and_needs_no_dlpack(project: Path, prefix: Path) -> None:
    configure(project, prefix)
    run("cmake", "--build", "build", cwd=project)
    check_saxpy(project / "build" / "shared", is_shared=True)
    check_saxpy(project / "build" / "static", is_shared=False)
    assert "DLPACK" not in (project / "build" / "CMakeCache.txt").read_text()


def test_the_dlpack_component_serves_the_interop_header(project: Path, prefix: Path) -> None:
    configure(project, prefix, "-DCOMPONENTS=dlpack", f"-DPython_EXECUTABLE={sys.executable}")
    run("cmake", "--build", "build", "--target", "interop", cwd=project)
    assert run(project / "build" / "interop", cwd=project) == "2 by 3\n"


def test_a_component_that_cannot_be_had_says_why(project: Path, prefix: Path) -> None:
    assert "no component `fortran`" in configure(
        project, prefix, "-DCOMPONENTS=fortran", fails=True
    )
    old = project / "dlpack.h"
    old.write_text("#define DLPACK_VERSION 60\n")
    flags = "-DCOMPONENTS=dlpack", f"-DHEADRACE_DLPACK_HEADER={old}"
    assert "dlpack.h 1.2 or later" in configure(project, prefix, *flags, fails=True)


@pytest.mark.parametrize("is_shared", [True, False])
def test_pkg_config_links_either_library(project: Path, prefix: Path, is_shared: bool) -> None:
    assert shutil.which("pkg-config"), "On Debian and Ubuntu: sudo apt-get install pkg-config"
    folder = next(prefix.rglob("headrace.pc")).parent

    def ask(*what: str) -> list[str]:
        return shlex.split(
            run("pkg-config", *what, "headrace", cwd=project, PKG_CONFIG_PATH=folder)
        )

    assert ask("--modversion") == [hr.__version__]
    if is_shared:
        libraries = [*ask("--libs"), f"-Wl,-rpath,{folder.parent}"]
    else:
        libraries = [
            word.replace("-lheadrace", "-l:libheadrace.a") for word in ask("--static", "--libs")
        ]
    run("cc", "-std=c11", "saxpy.c", *ask("--cflags"), *libraries, "-o", "saxpy", cwd=project)
    check_saxpy(project / "saxpy", is_shared)


@pytest.mark.timeout(600)
def test_fetch_content_builds_it_with_no_other_projects_headers(project: Path) -> None:
    no_python = "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON"
    flags = f"-DSOURCE={ROOT}", no_python, "-DHEADRACE_CUDA=OFF", "-DCMAKE_BUILD_TYPE=None"
    run("cmake", "-GNinja", "-Bbuild", *flags, cwd=project)
    run("cmake", "--build", "build", "--target", "shared", cwd=project)
    check_saxpy(project / "build" / "shared", is_shared=True)


@pytest.mark.parametrize("name", ["saxpy", "conjugate_gradient", "epoll_feed"])
def test_a_program_of_the_first_release_runs_with_this_library(
    prefix: Path, tmp_path: Path, name: str
) -> None:
    """The archive has that release's headers and examples."""
    run("tar", "-xf", Path(__file__).with_name("release-0.1.0.tar.xz"), cwd=tmp_path)
    library = next(prefix.rglob("libheadrace.so"))
    flags = "-Iinclude", library, "-lm", f"-Wl,-rpath,{library.parent}"
    run("cc", f"examples/{name}.c", *flags, "-o", name, cwd=tmp_path)
    assert run(tmp_path / name, cwd=tmp_path, **COMPILERS)
