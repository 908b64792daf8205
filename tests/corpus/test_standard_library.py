import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def test_mdspans_of_two_layouts_swap_axes(run, rng):
    source, target = rng.random((3, 5, 7), np.float32), np.zeros((7, 5, 3), np.float32)
    run("swap_outer_axes", source, target, 3, grid=1, block=(7, 5))
    assert_array_equal(target, source.T)


def test_complex_functions_agree_with_numpy(run, rng):
    z = rng.standard_normal(128).view(np.complex128)
    w, narrow = np.zeros_like(z), z.astype(np.complex64)
    run("complex_functions", z, w, narrow, grid=1, block=64)
    assert_allclose(w, np.exp(z) * z.conj() / (np.sqrt(z) + 2) + np.log(z), rtol=0, atol=1e-13)
    assert_allclose(narrow, z * z / abs(z), rtol=1e-5)


def test_atomic_ref_works_in_block_and_device_scope(run, rng):
    x = rng.integers(0, 10**6, 5 * 96, np.int32)
    largest, total, halves = (np.zeros(1, dtype) for dtype in (np.int32, np.uint64, np.float32))
    run("scoped_atomics", x, largest, total, halves, grid=5, block=96)
    assert (largest[0], total[0], halves[0]) == (x.max(), x.sum(), x.size / 2)


def test_arrays_tuples_and_limits_work_together(run, rng):
    rows = rng.integers(0, 2**32, (64, 3), np.uint32) >> rng.integers(0, 32, (64, 1), np.uint32)
    bits = np.zeros(64, np.int32)
    run("spread_in_bits", rows, bits, grid=1, block=64)
    assert bits.tolist() == [spread.bit_length() for spread in np.ptp(rows, 1).tolist()]
