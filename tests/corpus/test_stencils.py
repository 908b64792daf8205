import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage


def test_heat_step_loads_a_halo(run, rng):
    now, after = rng.random((37, 53), np.float32), np.zeros((37, 53), np.float32)
    run("heat_step", now, after, 37, 53, grid=(4, 5), block=(16, 8))
    u = np.pad(now, 1, "edge")
    assert_array_equal(after, ((u[:-2, 1:-1] + u[2:, 1:-1]) + (u[1:-1, :-2] + u[1:-1, 2:])) / 4)


def test_laplacian_runs_on_a_three_dimensional_grid(run, rng):
    u, result = rng.integers(-999, 999, (7, 11, 19)).astype(np.float64), np.zeros((7, 11, 19))
    run("laplacian_3d", u, result, 7, 11, 19, grid=(3, 4, 4), block=(7, 3, 2))
    assert_array_equal(result, ndimage.laplace(u, mode="wrap"))


def test_sobel_reads_constant_memory(run, rng):
    image, edges = rng.integers(0, 256, (30, 45), np.uint8), np.zeros((30, 45), np.uint8)
    run("sobel", image, edges, 30, 45, threads=(45, 30))
    slopes = sum(abs(ndimage.sobel(image.astype(int), axis, mode="nearest")) for axis in (0, 1))
    assert_array_equal(edges, np.minimum(slopes // 2, 255))


def test_median_filter_agrees_with_scipy(run, rng):
    image, filtered = rng.integers(0, 2**16, (20, 70), np.uint16), np.zeros((20, 70), np.uint16)
    run("median_filter", image, filtered, 20, 70, grid=20, block=70)
    assert_array_equal(filtered, ndimage.median_filter(image, 3, mode="nearest"))


def test_game_of_life_runs_many_generations_in_one_block(run, rng):
    board = rng.random((24, 40)) < 0.4
    expected = board.copy()
    run("game_of_life", board, 12, grid=1, block=(40, 24))
    for _ in range(12):
        around = ndimage.convolve(expected.astype(int), np.ones((3, 3)), mode="wrap") - expected
        expected = (around == 3) | (expected & (around == 2))
    assert_array_equal(board, expected)


def test_transpose_handles_ragged_tiles(run, rng):
    matrix, transposed = rng.random((70, 101), np.float32), np.zeros((101, 70), np.float32)
    run("transpose", matrix, transposed, 70, 101, grid=(4, 3), block=(32, 8))
    assert_array_equal(transposed, matrix.T)


def test_bilinear_sampling_agrees_with_scipy(run, rng):
    image, points = rng.random((20, 20), np.float32), rng.random((500, 2), np.float32) * 18
    samples = np.zeros(500, np.float32)
    run("bilinear_sample", image, 20, points, 500, samples, threads=500)
    assert_allclose(samples, ndimage.map_coordinates(image, points.T, order=1), atol=1e-6)


def test_edit_distance_follows_a_wavefront(run, rng):
    a, b = rng.integers(65, 69, 100, np.int8), rng.integers(65, 69, 83, np.int8)
    distance = np.zeros(1, np.int32)
    run("edit_distance", a, a.size, b, b.size, distance, grid=1, block=128)
    row = list(range(b.size + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (x != y)))
    assert distance[0] == row[-1]
