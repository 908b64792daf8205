import numpy as np
import pytest
from numpy.testing import assert_array_equal


def shifted(x, by):
    """What a shuffle along each row gives: a lane with no source keeps its own value."""
    lanes = np.arange(x.shape[1])
    return x[:, np.where((lanes + by >= 0) & (lanes + by < lanes.size), lanes + by, lanes)]


@pytest.mark.parametrize("size", [4, 32])
def test_tiles_reduce_scan_shuffle_and_vote(run, rng, size):
    x = rng.integers(-1000, 1000, (96 // size, size), np.int32)
    results = np.zeros((13, *x.shape), np.int32)
    run(f"tiles_of_{size}", x, results, grid=1, block=(8, 4, 3))
    expected = [
        *(f.reduce(x, 1, keepdims=True) for f in (np.add, np.minimum, np.maximum, np.bitwise_xor)),
        x.cumsum(1),
        x.cumsum(1) - x,
        x[:, 2:3],
        shifted(x, -1),
        shifted(x, 3),
        x[:, np.arange(size) ^ 1],
        ((x & 1) << np.arange(size)).sum(1, keepdims=True).astype(np.int32),
        np.arange(len(x))[:, None],
        len(x),
    ]
    assert_array_equal(results, np.broadcast_arrays(*expected))


def test_a_tile_reduces_a_struct_with_a_lambda(run, rng):
    x, ranges = rng.standard_normal((12, 16)), np.zeros((12, 2))
    run("tile_range", x, ranges, grid=3, block=64)
    assert_array_equal(ranges.T, [x.min(1), x.max(1)])


def test_coalesced_threads_filter_with_one_atomic(run, rng):
    x, kept = rng.integers(-99, 99, 1000, np.int32), np.zeros(1000, np.int32)
    count = np.zeros(1, np.int32)
    run("keep_positive", x, x.size, kept, count, threads=x.size)
    assert_array_equal(np.sort(kept[: count[0]]), np.sort(x[x > 0]))


def test_labelled_partitions_act_as_groups(run, rng):
    labels, x = rng.integers(0, 4, 64, np.int32), rng.integers(-99, 99, 64, np.int32)
    results = np.zeros((4, 64), np.int32)
    run("sum_by_label", labels, x, results, grid=1, block=64)
    for i, result in enumerate(results.T):
        warp = np.arange(64) // 32 == i // 32
        same = np.flatnonzero(warp & (labels == labels[i]))
        ballot = ((x[same] & 1) << np.arange(same.size)).sum()
        side = np.count_nonzero(warp & ((labels == 0) == (labels[i] == 0)))
        assert_array_equal(result, [x[same].sum(), x[same[same <= i]].sum(), ballot, side])


def test_one_function_takes_a_block_or_a_tile(run, rng):
    x, block_sums, tile_sums = rng.integers(-99, 99, (3, 256), np.int32)
    run("any_group_sum", x, 8, block_sums, tile_sums, grid=2, block=128)
    assert_array_equal(block_sums, x.reshape(-1, 128).sum(1).repeat(128))
    assert_array_equal(tile_sums, x.reshape(-1, 8).sum(1).repeat(8))


def test_a_grid_syncs_between_steps(run, rng):
    now, scratch = rng.integers(0, 2**32, (2, 6 * 64), np.uint32)
    expected = now.copy()
    run("grid_diffusion", now, scratch, 10, grid=6, block=64, is_cooperative=True)
    for _ in range(10):
        expected = np.roll(expected, -100) + 3 * np.roll(expected, 1)
    assert_array_equal(now, expected)


def test_warp_intrinsics_respect_widths_and_signs(run, rng):
    x, results = rng.integers(-1000, 1000, 96, np.int32), np.zeros((10, 96), np.int32)
    run("warp_intrinsics", x, results, grid=1, block=96)
    warps = x.reshape(3, 32)
    expected = [
        x[3::8].repeat(8),
        shifted(x.reshape(-1, 16), -3).ravel(),
        shifted(x.reshape(-1, 8), 5).ravel(),
        warps.min(1).repeat(32),
        warps.view(np.uint32).max(1).view(np.int32).repeat(32),
        np.bitwise_xor.reduce(warps, 1).repeat(32),
        *np.repeat([[0, 1, 0], [1, 0, 1], [1, 0, 1], [0, 0, 0]], 32, 1),
    ]
    assert_array_equal(results, expected)


def test_diverged_lanes_have_collectives_of_their_own(run, rng):
    x = rng.integers(-1000, 1000, (2, 16, 2), np.int32)
    expected = np.stack([x[..., 1].sum(1), x[..., 0].max(1)], -1)[:, None].repeat(16, 1)
    run("divergent_halves", x, grid=1, block=64)
    assert_array_equal(x, expected)
