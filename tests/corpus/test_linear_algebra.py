"""Products are taken of small integers, which are exact in any order, fused or not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse


def small(rng, shape, dtype):
    return rng.integers(-9, 10, shape).astype(dtype)


def test_saxpy_loads_four_at_a_time(run, rng):
    x, y = small(rng, (2, 1003), np.float32)
    expected = 2.5 * x + y
    run("saxpy_by_fours", 2.5, x, y, x.size, threads=250)
    assert_array_equal(y, expected)


def test_tiled_matmul_pads_its_edges(run, rng):
    a, b = small(rng, (45, 70), np.float32), small(rng, (70, 33), np.float32)
    c = np.zeros((45, 33), np.float32)
    run("tiled_matmul", a, b, c, 45, 70, 33, grid=(3, 3), block=(16, 16))
    assert_array_equal(c, a @ b)


def test_pipelined_matmul_double_buffers(run, rng):
    a, b, c = small(rng, (3, 64, 64), np.float64)
    run("pipelined_matmul", a, b, c, 64, grid=(2, 2), block=64)
    assert_array_equal(c, a @ b)


def test_int8_matvec_uses_packed_dot_products(run, rng):
    matrix, x = rng.integers(-128, 128, (20, 300), np.int8), rng.integers(-128, 128, 300, np.int8)
    y = np.zeros(20, np.int32)
    run("int8_matvec", matrix, x, 75, y, grid=20, block=32)
    assert_array_equal(y, matrix.astype(int) @ x)


@pytest.mark.parametrize(("kernel", "grid"), [("csr_by_thread", 2), ("csr_by_warp", 38)])
def test_sparse_products_take_rows_of_any_length(run, rng, kernel, grid):
    dense = small(rng, (150, 200), np.float64) * (
        rng.random((150, 200)) < rng.random((150, 1)) ** 4
    )
    matrix, x, y = sparse.csr_array(dense), small(rng, 200, np.float64), np.ones(150)
    run(kernel, 150, matrix.indptr, matrix.indices, matrix.data, x, y, grid=grid, block=128)
    assert_array_equal(y, dense @ x)


def test_coordinate_product_scatters_with_atomics(run, rng):
    left = small(rng, (30, 40), np.float32) * (rng.random((30, 40)) < 0.2)
    rows, columns = np.array(np.nonzero(left), np.int32)
    right, product = small(rng, (40, 17), np.float32), np.zeros((30, 17), np.float32)
    values = left[rows, columns]
    run("coo_times_dense", rows, columns, values, right, product, grid=rows.size, block=17)
    assert_array_equal(product, left @ right)


def test_batched_cholesky_agrees_with_lapack(run, rng):
    roots = rng.standard_normal((5, 12, 12))
    matrices = roots @ roots.transpose(0, 2, 1) + 12 * np.eye(12)
    expected = np.linalg.cholesky(matrices)
    run("batched_cholesky", matrices, grid=5, block=(12, 12))
    assert_allclose(matrices, expected, atol=1e-13)


def test_cyclic_reduction_solves_a_tridiagonal_system(run, rng):
    rows, x = rng.random((200, 4), np.float32), np.zeros(200, np.float32)
    rows[:, 1] += 3
    rows[0, 0] = rows[-1, 2] = 0
    run("cyclic_reduction", rows, x, grid=1, block=200)
    matrix = np.diag(rows[1:, 0], -1) + np.diag(rows[:, 1]) + np.diag(rows[:-1, 2], 1)
    assert_allclose(x, np.linalg.solve(matrix.astype(np.float64), rows[:, 3]), atol=1e-6)
