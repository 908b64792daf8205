"""Prints a header with its plain comments marked as Doxygen's."""

import re
import sys
from pathlib import Path

text = Path(sys.argv[1]).read_text().replace("/*", "/** @file\n *", 1)
text = re.sub(r"^( *)/\* ", r"\1/** ", text, flags=re.MULTILINE)
print(re.sub(r"(?<=\S)( +)/\* (?!.*\\$)", r"\1/**< ", text, flags=re.MULTILINE))
