from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

import headrace as hr


def test_linked_sources_share_functions_and_variables(device, launch, rng):
    options = hr.ProgramOptions(arch=f"sm_{device.arch}", relocatable_device_code=True)
    sources = [path.read_text() for path in sorted(Path(__file__).parent.glob("linking_*.cu"))]
    parts = [hr.Program(source, "c++", options).compile("ptx") for source in sources]
    module = hr.Linker(*parts, options=hr.LinkerOptions(arch=f"sm_{device.arch}")).link("cubin")
    rows, weights = rng.integers(-99, 99, (40, 4), np.int32), [2, -3, 5, 7]
    sums, count = np.zeros(40, np.int32), np.zeros(1, np.int32)
    launch(module.get_kernel("weigh_rows"), rows, sums, grid=1, block=40)
    launch(module.get_kernel("count_calls"), count, grid=1, block=1)
    assert_array_equal(sums, rows**2 @ weights - 1 + np.tile(weights, 10))
    assert count[0] == 40
