"""The manual's snippets run, and its links lead somewhere.

A page's Python snippets are one script. A C or C++ snippet is a whole program or, but for its
includes, the body of a main(). Each must exit with 0.
"""

import re
from pathlib import Path

import pytest
from native import build_and_run, find_cccl

from support import ROOT, finish_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
NOT_RUN = {"sh", "text", "cmake", "toml"}
LIBRARY = ROOT / "build" / "release"
PROGRAM = """
#include <assert.h>
#include <stdio.h>
#include <headrace/headrace.h>
{includes}
int main(void) {{
#line {line} "{page}"
{body}
}}
"""


def snippets(page: Path) -> list[tuple[str, int, str]]:
    """The language, the first line's number and the text of each."""
    text = page.read_text()
    return [(at[1], text.count("\n", 0, at.start(2)) + 1, at[2]) for at in FENCE.finditer(text)]


def script_of(page: Path) -> str:
    """Blank lines stand for the rest, so that a traceback has the page's line numbers."""
    script = ""
    for language, line, code in snippets(page):
        if language == "python":
            script += "\n" * (line - 1 - script.count("\n")) + code
    return script


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def name_of(page: Path) -> str:
    return page.stem


def marks_of(code: str) -> list[pytest.MarkDecorator]:
    return [pytest.mark.conditional] if "create_condition" in code else []


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=marks_of(script_of(page))) for page in filter(script_of, PAGES)],
    ids=name_of,
)
def test_a_pages_python_runs(device, page, tmp_path, monkeypatch):
    # From a file, which is what the workers of multiprocessing need.
    script = tmp_path / f"{page.stem}_md.py"
    script.write_text(script_of(page))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    command = f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
    status, _, errors = finish_python(command, device)
    assert status == 0, errors


@pytest.mark.parametrize(
    ("page", "language", "line", "code"),
    [
        pytest.param(page, language, line, code, id=f"{page.stem}-{line}", marks=marks_of(code))
        for page in PAGES
        for language, line, code in snippets(page)
        if language in ("c", "cpp")
    ],
)
def test_a_c_snippet_runs(page, language, line, code, tmp_path):
    if "int main(" not in code:
        include = re.compile(r"^#include.*", re.MULTILINE)
        includes, body = "\n".join(include.findall(code)), include.sub("", code)
        code = PROGRAM.format(includes=includes, line=line, page=page, body=body)
    source = tmp_path / f"snippet.{language}"
    source.write_text(code)
    compiler = ["cc"] if language == "c" else ["c++", "-std=c++17", "-isystem", find_cccl()]
    linking = [f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-lheadrace"]
    build_and_run([*compiler, "-Wall", "-Werror", source, *linking], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_snippet_escapes_by_its_label(page):
    assert {language for language, _, _ in snippets(page)} <= {"python", "c", "cpp", *NOT_RUN}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCE.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_chart_shows_the_table(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from chart import draw

    docs = ROOT / "docs"
    assert draw((docs / "performance.md").read_text()) == (docs / "launch.svg").read_text()
