import numpy as np
from numpy.testing import assert_array_equal


def test_bitonic_sort_carries_positions(run, rng):
    original = rng.standard_normal((3, 512), np.float32)
    keys, positions = original.copy(), np.zeros((3, 512), np.int32)
    run("bitonic_sort", keys, positions, grid=3, block=256)
    assert_array_equal(keys, np.sort(original))
    assert_array_equal(np.take_along_axis(original, positions, 1), keys)


def test_odd_even_sort_runs_until_nothing_moves(run, rng):
    keys = rng.integers(-30000, 30000, 201, np.int16)
    expected = np.sort(keys)
    run("odd_even_sort", keys, keys.size, grid=1, block=101)
    assert_array_equal(keys, expected)


def test_radix_sort_splits_by_ballot(run, rng):
    keys = rng.integers(0, 2**32, (4, 256), np.uint32)
    expected = np.sort(keys)
    run("radix_sort", keys, grid=4, block=256)
    assert_array_equal(keys, expected)


def test_warp_sort_shuffles_doubles(run, rng):
    keys = rng.standard_normal((12, 32))
    expected = np.sort(keys)
    run("warp_sort", keys, grid=4, block=96)
    assert_array_equal(keys, expected)


def test_merge_path_merges_runs_of_unequal_length(run, rng):
    a, b = (np.sort(rng.integers(-500, 500, size) << 33) for size in (1000, 377))
    merged = np.zeros(1377, np.int64)
    run("merge_path", a, a.size, b, b.size, merged, threads=197)
    assert_array_equal(merged, np.sort(np.concatenate([a, b])))


def test_top_five_keeps_a_local_array_in_order(run, rng):
    rows, largest = rng.standard_normal((150, 40), np.float32), np.zeros((150, 5), np.float32)
    run("top_five", rows, 150, 40, largest, threads=150)
    assert_array_equal(largest, np.sort(rows)[:, :-6:-1])


def test_lower_bound_agrees_with_searchsorted(run, rng):
    table = np.sort(rng.integers(0, 900, 777, np.int32))
    wanted, places = rng.integers(-10, 910, 2000, np.int32), np.zeros(2000, np.uint64)
    run("lower_bound", table, table.size, wanted, wanted.size, places, grid=3, block=70)
    assert_array_equal(places, np.searchsorted(table, wanted))
