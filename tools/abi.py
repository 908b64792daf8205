"""Checks the C library's binary interface against tests/abi.txt, or with --record, writes it.

The interface is each exported function's type, each public struct's layout, and each constant.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import dwarf

ROOT = Path(__file__).resolve().parent.parent
HEADING = "# The interface of libheadrace, on 64-bit Linux. `make abi` writes this.\n"
Facts = dict[str, str]


def describe_members(prefix: str, struct: dwarf.Entry, start: int) -> Iterator[tuple[str, str]]:
    for member in struct.children:
        if member.tag != "member" or member.type is None:
            continue
        name, offset = f"{prefix}.{member.name}", start + member.number("data_member_location")
        yield f"field {name}", f"{offset} {dwarf.spell(member.type)}"
        if member.type.tag in ("structure_type", "union_type") and not member.type.name:
            yield from describe_members(name, member.type, offset)


def describe(entry: dwarf.Entry) -> Iterator[tuple[str, str]]:
    kind = entry.type
    if entry.tag == "enumeration_type":
        for item in entry.children:
            if item.name.startswith("HR_"):
                yield f"constant {item.name}", str(item.number("const_value"))
    elif kind and entry.tag == "variable" and entry.name.startswith("address_of_"):
        yield f"function {entry.name.removeprefix('address_of_')}", dwarf.spell(kind.type)
    elif kind and entry.tag == "typedef" and entry.name.startswith("hr_"):
        if kind.tag in ("structure_type", "union_type") and kind.children:
            yield f"size {entry.name}", str(kind.number("byte_size"))
            yield from describe_members(entry.name, kind, 0)
        elif kind.name != entry.name:
            yield f"type {entry.name}", dwarf.spell(kind)


def read_interface(include: Path, build: Path) -> Facts:
    compiler = [*shlex.split(os.environ.get("CC", "cc")), f"-I{include}", f"-I{build / 'dlpack'}"]
    source = "".join(f"#include <headrace/{path.name}>\n" for path in include.glob("headrace/*.h"))
    expanded = subprocess.check_output(
        [*compiler, "-E", "-dD", "-xc", "-"], input=source, text=True
    )
    declared = set(
        re.findall(r'^__attribute__\(\(visibility\("default"\)\)\)[^(;]*?(\w+)\(', expanded, re.M)
    )
    symbols = ["nm", "--dynamic", "--defined-only", "--format=posix", str(build / "libheadrace.so")]
    exported = {
        line.split()[0] for line in subprocess.check_output(symbols, text=True).splitlines()
    }
    if declared != exported:
        lines = [f"{name} is declared, but not exported" for name in sorted(declared - exported)]
        lines += [f"{name} is exported, but in no header" for name in sorted(exported - declared)]
        raise SystemExit(
            "\n".join(lines)
            + "\nHR_API belongs on the public headers' functions alone, each with a definition."
        )

    macros = re.findall(r"^#define (HR_(?!API|PRIVATE|\w+_DECLS)\w+) (.+)", expanded, re.M)
    facts = {f"constant {name}": value.strip() for name, value in macros}
    source += "".join(f"__typeof__({name}) *address_of_{name};\n" for name in declared)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "types.o")
        flags = [
            "-gdwarf-4",
            "-fno-eliminate-unused-debug-types",
            "-c",
            "-xc",
            "-",
            "-o",
            str(path),
        ]
        subprocess.run([*compiler, *flags], input=source, text=True, check=True)
        return facts | dict(fact for entry in dwarf.read(path) for fact in describe(entry))


def find_breaks(old: Facts, new: Facts) -> Iterator[str]:
    """A struct that starts with its size may grow at its end. Nothing else may change."""
    for key in sorted(old | new):
        kind, name = key.split()
        struct = name.split(".")[0]
        size = old.get(f"size {struct}")
        can_grow = old.get(f"field {struct}.size") == "0 uint32_t"
        if key not in new:
            yield f"{key} is gone"
        elif key not in old:
            # An older program leaves anything in what was padding.
            is_plain_field = kind == "field" and name.count(".") == 1
            if is_plain_field and size and int(new[key].split()[0]) < int(size):
                yield f"{key} is new, but lies within the struct's old {size} bytes"
        elif old[key] != new[key] and not (
            kind == "size" and can_grow and int(new[key]) > int(old[key])
        ):
            yield f"{key} was `{old[key]}`, and is `{new[key]}`"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--list", type=Path, default=ROOT / "tests" / "abi.txt")
    parser.add_argument("--include", type=Path, default=ROOT / "include")
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "release")
    options = parser.parse_args()
    new = read_interface(options.include, options.build)
    if options.record:
        options.list.write_text(HEADING + "".join(f"{key}: {new[key]}\n" for key in sorted(new)))
        return 0
    old = dict(re.findall(r"^(\w+ \S+): (.*)", options.list.read_text(), re.M))
    if breaks := list(find_breaks(old, new)):
        print(
            "These changes break programs that were built against the library:", *breaks, sep="\n  "
        )
        print("Undo them. If meant, raise SOVERSION in CMakeLists.txt and run `make abi`.")
    elif added := sorted(new.keys() - old.keys()):
        print("The C interface has grown:", *added, sep="\n  ")
        print("If these are meant to be kept for ever, record them with `make abi`.")
    else:
        print(f"abi: all {len(old)} recorded facts hold")
    return int(old != new)


if __name__ == "__main__":
    sys.exit(main())
