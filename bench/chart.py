"""Draws docs/launch.svg from the first table of docs/performance.md."""

import re
from html import escape

from harness import ROOT

ROW = re.compile(r"^\| (.+?) \| ([\d.]+) \| \**([\d.]+)\** \|", re.MULTILINE)
LABELS, BARS, STEP = 390, 300, 24  # in pixels


def draw(page: str) -> str:
    rows = ROW.findall(page.partition("\n## Launch")[2].partition("\n## ")[0])
    scale = BARS / max(float(ratio) for _, _, ratio in rows)
    width, height = LABELS + BARS + 60, STEP * (len(rows) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LABELS}" y="18" font-weight="bold">Time of a launch, over the driver\'s</text>',
    ]
    for number, (label, _, ratio) in enumerate(rows, 1):
        y, length = STEP * number + 8, round(float(ratio) * scale)
        colour = "#1f6fb2" if label.startswith("Headrace") else "#a0a6ad"
        name = escape(label.replace("`", ""))
        parts += [
            f'<text x="{LABELS - 8}" y="{y + 13}" text-anchor="end">{name}</text>',
            f'<rect x="{LABELS}" y="{y}" width="{length}" height="17" fill="{colour}"/>',
            f'<text x="{LABELS + length + 6}" y="{y + 13}">{ratio}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    docs = ROOT / "docs"
    (docs / "launch.svg").write_text(draw((docs / "performance.md").read_text()))
