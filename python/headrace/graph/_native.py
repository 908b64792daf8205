"""The extension's part of graphs, which it makes only when asked."""

import sys

from .. import _core

_core.add_graphs(sys.modules[__name__])
