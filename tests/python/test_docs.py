"""Each Python snippet of the manual runs as it stands."""

import re

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SNIPPETS = {
    f"{page.stem}-{number}": code
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S), 1
    )
    if "import headrace" in code
}


@pytest.mark.parametrize("name", SNIPPETS)
def test_a_snippet_runs(device, name):
    exec(compile(SNIPPETS[name], name, "exec"), {"__name__": "__main__"})
