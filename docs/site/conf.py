"""Sphinx's settings for `make docs`. The README is the home page, and its tables are the menu."""

import re
import subprocess
import sys
from pathlib import Path

from sphinx.application import Sphinx

import headrace

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
XML = ROOT / "build" / "doxygen"

project, version, root_doc = "Headrace", headrace.__version__, "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/site/*.rst"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "breathe"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_default_options = {"members": True, "undoc-members": True, "inherited-members": "str,int"}
breathe_projects, breathe_default_project = {"headrace": XML}, "headrace"
breathe_domain_by_extension = {"h": "c"}
breathe_show_include = False
html_theme, html_title, html_copy_source = "furo", f"Headrace {version}", False
html_extra_path, html_show_copyright = ["index.html"], False

DOXYGEN = f"""
INPUT = "{ROOT}/include/headrace"
FILE_PATTERNS = *.h
INPUT_FILTER = "{sys.executable} {HERE}/comments.py"
XML_OUTPUT = "{XML}"
PREDEFINED = HR_PRIVATE_TAG(name)=hr_private HR_API= HR_BEGIN_DECLS= HR_END_DECLS=
MACRO_EXPANSION = YES
EXPAND_ONLY_PREDEF = YES
OPTIMIZE_OUTPUT_FOR_C = YES
TYPEDEF_HIDES_STRUCT = YES
EXCLUDE_SYMBOLS = HR_PRIVATE* hr_private* HEADRACE_*_H
EXTRACT_ALL = YES
EXTRACT_STATIC = YES
GENERATE_XML = YES
GENERATE_HTML = NO
GENERATE_LATEX = NO
QUIET = YES
"""


def menu(title: str, pages: list[str]) -> str:
    return "\n".join(["\n```{toctree}", ":hidden:", f":caption: {title}", *pages, "```\n"])


def complete(app: Sphinx, page: str, text: list[str]) -> None:
    if page == "README":
        tables = re.findall(r"^\| (.+) \| Covers \|\n((?:\|.*\n)+)", text[0], re.MULTILINE)
        text[0] += "".join(
            menu(title, re.findall(r"\((\S+)\.md\)", rows)) for title, rows in tables
        )
        text[0] += menu("Reference", ["docs/site/python", "docs/site/c"])
    if page == "docs/site/c":
        for header in sorted((ROOT / "include" / "headrace").glob("*.h")):
            text[0] += f"\n{header.name}\n{'-' * 40}\n\n.. doxygenfile:: {header.name}\n"


def setup(app: Sphinx) -> None:
    subprocess.run(["doxygen", "-"], input=DOXYGEN, text=True, check=True)
    app.connect("source-read", complete)
