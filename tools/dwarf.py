"""Reads the types in an object file's debugging information, through readelf."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

ENTRY = re.compile(r" <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)")
ATTRIBUTE = re.compile(r"\s+<\w+>\s+DW_AT_(\w+)\s*: (?:\(indirect string.*?\): )?(.*)")
QUALIFIERS = {"const_type": " const", "volatile_type": " volatile", "pointer_type": "*"}


@dataclass
class Entry:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list[Entry] = field(default_factory=list)
    type: Entry | None = None  # None is void

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    def number(self, attribute: str) -> int:
        return int(self.attributes.get(attribute, "0"), 0)


def read(path: Path) -> list[Entry]:
    """The entries at file scope, of DWARF 4."""
    dump = subprocess.check_output(["readelf", "--debug-dump=info", path], text=True)
    entries: dict[int, Entry] = {}
    parents: list[Entry] = []
    for line in dump.splitlines():
        if found := ENTRY.match(line):
            entry = entries[int(found[2], 16)] = Entry(found[3])
            del parents[int(found[1]) :]
            if parents:
                parents[-1].children.append(entry)
            parents.append(entry)
        elif found := ATTRIBUTE.match(line):
            parents[-1].attributes[found[1]] = found[2].strip()
    for entry in entries.values():
        if "type" in entry.attributes:
            entry.type = entries[int(entry.attributes["type"].strip("<>"), 16)]
    return parents[0].children


def spell(kind: Entry | None) -> str:
    """A type, read from left to right, in the same words whichever compiler described it."""
    if kind is None:
        return "void"
    if kind.tag in QUALIFIERS:
        return spell(kind.type) + QUALIFIERS[kind.tag]
    if kind.tag == "array_type":
        lengths = [axis.number("count") or axis.number("upper_bound") + 1 for axis in kind.children]
        return spell(kind.type) + "".join(f"[{length}]" for length in lengths)
    if kind.tag == "subroutine_type":
        return f"{spell(kind.type)}({', '.join(spell(each.type) for each in kind.children)})"
    if kind.tag == "base_type" and " " in kind.name:
        return " ".join(sorted(set(kind.name.split()) - {"int"}, reverse=True))
    return kind.name or kind.tag.removesuffix("_type")
