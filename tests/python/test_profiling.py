"""NVTX ranges, as a profiler receives them."""

from support import ROOT, run_python

PROFILER = ROOT / "build" / "release" / "libnvtx_listener.so"
SCRIPT = """
    import headrace as hr, support
    device, saxpy = hr.Device(), support.kernels().saxpy
    x, y = device.allocate(64), device.allocate(64)
    x.fill(0)
    saxpy(1, x, x, 16, threads=16)
    y.copy_from(x)
    hr.graph.GraphDefinition().memset(x, 0, 64).graph.instantiate().launch()
    device.sync()
"""


def ranges(device, asked):
    output = run_python(SCRIPT, device, NVTX_INJECTION64_PATH=str(PROFILER), HEADRACE_NVTX=asked)
    return output.splitlines()


def test_commands_are_ranges_when_asked_for(device):
    wanted = ["allocate", "allocate", "fill", "saxpy", "copy", "graph"]
    assert ranges(device, "1")[:6] == [f"Headrace: {name}." for name in wanted]


def test_otherwise_nvtx_is_not_called(device):
    assert ranges(device, None) == []
