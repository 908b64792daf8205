import numpy as np
from numpy.testing import assert_array_equal


def test_tree_sum_uses_dynamic_shared_memory(run, rng):
    x, sums = rng.integers(-(2**31), 2**31, 1000, np.int32), np.zeros(4, np.int64)
    run("tree_sum", x, x.size, sums, grid=4, block=256, shmem_size=256 * 8)
    assert_array_equal(sums, np.add.reduceat(x.astype(np.int64), [0, 256, 512, 768]))


def test_dot_product_of_small_integers_is_exact(run, rng):
    x, y = rng.integers(-8, 9, (2, 50_001)).astype(np.float32)
    total = np.zeros(1, np.float32)
    run("dot_product", x, y, x.size, total, grid=7, block=256)
    assert total[0] == x.astype(np.int64) @ y.astype(np.int64)


def test_the_last_block_finishes_a_sum_twice_running(run, rng):
    for _ in range(2):
        x, total = rng.integers(-(10**9), 10**9, 40 * 128).astype(np.float64), np.zeros(1)
        run("single_pass_sum", x, np.zeros(40), total, grid=40, block=128)
        assert total[0] == x.sum()


def test_row_argmax_gives_the_first_of_equals(run, rng):
    rows, places = rng.integers(0, 30, (24, 100)).astype(np.float32), np.zeros(24, np.int32)
    run("row_argmax", rows, 100, places, grid=6, block=(32, 4))
    assert_array_equal(places, rows.argmax(1))


def test_kahan_summation_is_not_optimised_away(run, rng):
    x, sums = rng.random((300, 50), np.float32), np.zeros(50, np.float32)
    run("kahan_column_sum", x, 300, 50, sums, threads=50)
    total, lost = np.zeros((2, 50), np.float32)
    for row in x:
        term = row - lost
        total, lost = total + term, (total + term - total) - term
    assert_array_equal(sums, total)


def test_blelloch_scan_is_an_exclusive_sum(run, rng):
    x = rng.integers(-100, 100, (3, 2048), np.int32)
    expected = x.cumsum(1) - x
    run("blelloch_scan", x, grid=3, block=1024, shmem_size=2048 * 4)
    assert_array_equal(x, expected)


def test_blocks_hand_a_running_sum_along(run, rng):
    x = rng.integers(0, 2**32, 50 * 128, np.uint32)
    expected = x.cumsum(dtype=np.uint32)
    run("chained_scan", x, np.zeros(1, np.uint32), np.zeros(50, np.uint64), grid=50, block=128)
    assert_array_equal(x, expected)


def test_segmented_scan_restarts_at_each_flag(run, rng):
    x, starts = rng.integers(-50, 50, 500, np.int32), rng.random(500) < 0.05
    expected = np.concatenate([part.cumsum() for part in np.split(x, np.flatnonzero(starts))])
    run("segmented_scan", x, starts, grid=1, block=500)
    assert_array_equal(x, expected)


def test_run_length_encoding_decodes_to_its_input(run, rng):
    text = np.repeat(rng.integers(0, 256, 150, np.uint8), rng.integers(1, 7, 150))
    symbols, starts, count = np.zeros(150, np.uint8), np.zeros(150, np.int32), np.zeros(1, np.int32)
    run("run_length_encode", text, text.size, symbols, starts, count, grid=1, block=1024)
    runs = count[0]
    assert runs == 1 + np.count_nonzero(np.diff(text))
    assert_array_equal(np.repeat(symbols[:runs], np.diff(starts[:runs], append=text.size)), text)
