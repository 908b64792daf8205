import numpy as np
from numpy.testing import assert_array_equal


def test_warps_reduce_and_scan(run, rng):
    x, y = rng.integers(-999, 999, (4, 32), np.int32), rng.standard_normal((8, 16))
    sums, maxima = np.zeros(4, np.int32), np.zeros((8, 16))
    run("warp_algorithms", x, y, sums, maxima, grid=1, block=128)
    assert_array_equal(sums, x.sum(1))
    assert_array_equal(maxima, np.maximum.accumulate(y, 1))


def test_block_reduce_takes_a_partial_tile(run, rng):
    x, sums = rng.integers(-999, 999, 300).astype(np.float32), np.zeros(3, np.float32)
    run("block_reduce", x, x.size, sums, grid=3, block=128)
    assert_array_equal(sums, np.add.reduceat(x, [0, 128, 256]))


def test_block_scan_carries_a_prefix_between_tiles(run, rng):
    x = rng.integers(-(2**40), 2**40, 1700)
    expected = x.cumsum() - x
    run("block_scan", x, x.size, grid=1, block=128)
    assert_array_equal(x, expected)


def test_block_radix_sort_is_stable(run, rng):
    keys, values = rng.integers(-99, 99, 512).astype(np.float32) / 7, np.arange(512, dtype=np.int32)
    order, expected = np.argsort(keys, kind="stable"), np.sort(keys)
    run("block_radix_sort", keys, values, grid=1, block=128)
    assert_array_equal(keys, expected)
    assert_array_equal(values, order)


def test_merge_sort_then_flag_the_first_of_each_key(run, rng):
    keys, is_first = rng.integers(0, 200, 512, np.int32), np.zeros(512, np.int32)
    expected = np.sort(keys)[::-1]
    run("sort_and_flag", keys, is_first, grid=1, block=128)
    assert_array_equal(keys, expected)
    assert_array_equal(is_first, np.diff(expected, prepend=-1) != 0)


def test_block_histogram_counts_samples(run, rng):
    samples, counts = rng.integers(0, 64, 512, np.uint8), np.zeros(64, np.uint32)
    run("block_histogram", samples, counts, grid=1, block=128)
    assert_array_equal(counts, np.bincount(samples, minlength=64))
