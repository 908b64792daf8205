import numpy as np
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special


def test_online_softmax_agrees_with_scipy(run, rng):
    rows = rng.standard_normal((9, 333), np.float32) * 3 + 100
    expected = special.softmax(rows.astype(np.float64), 1)
    run("online_softmax", rows, 333, grid=9, block=32)
    assert_allclose(rows, expected, rtol=5e-5)


def test_layer_norm_standardises_each_row(run, rng):
    rows = rng.standard_normal((6, 500), np.float32) + 3
    scale, shift = rng.random((2, 500), np.float32)
    centred = rows - rows.mean(1, np.float64, keepdims=True)
    run("layer_norm", rows, scale, shift, 500, grid=6, block=128)
    expected = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5) * scale + shift
    assert_allclose(rows, expected, atol=1e-5)


def test_rms_norm_works_on_pairs_of_bfloat16(run, rng):
    rows = rng.standard_normal((5, 128)).astype(bfloat16)
    x = rows.astype(np.float64)
    run("rms_norm", rows, grid=5, block=64)
    assert_allclose(rows.astype(np.float64), x / np.sqrt((x**2).mean(1, keepdims=True)), rtol=4e-3)


def test_flash_attention_agrees_with_the_plain_formula(run, rng):
    inputs = rng.standard_normal((3, 2, 96, 16)).astype(np.float16)
    output = np.zeros((2, 96, 16), np.float32)
    run("flash_attention", *inputs, 96, output, grid=(3, 2), block=32)
    queries, keys, values = inputs.astype(np.float64)
    scores = np.where(np.tri(96), queries @ keys.transpose(0, 2, 1) / 4, -np.inf)
    assert_allclose(output, special.softmax(scores, -1) @ values, atol=2e-5)


def test_rotary_embedding_turns_each_pair(run, rng):
    parts = rng.standard_normal((20, 64), np.float32)
    angles = np.outer(np.arange(20), 10000 ** (-np.arange(32) / 32))
    expected = parts.view(np.complex64) * np.exp(1j * angles)
    run("rotary_embedding", parts, grid=20, block=32)
    assert_allclose(parts.view(np.complex64), expected, atol=1e-4)


def test_bias_gelu_works_on_pairs_of_halves(run, rng):
    rows, bias = (rng.standard_normal(shape).astype(np.float16) for shape in [(7, 100), 100])
    x = (rows + bias).astype(np.float64)
    run("bias_gelu", rows, bias, grid=7, block=50)
    assert_allclose(rows, x * special.ndtr(x), rtol=5e-4, atol=2e-6)


def test_int4_matvec_unpacks_signed_nibbles(run, rng):
    weights, x = rng.integers(-8, 8, (10, 400)), rng.integers(-20, 20, 400).astype(np.float16)
    packed = ((weights.reshape(10, 50, 8) & 15) << np.arange(0, 32, 4)).sum(-1).astype(np.uint32)
    scales, y = rng.random(10).astype(np.float16), np.zeros(10, np.float32)
    run("int4_matvec", packed, scales, x, 50, y, grid=10, block=32)
    assert_array_equal(y, (weights @ x).astype(np.float32) * scales)


def test_kmeans_step_assigns_and_accumulates(run, rng):
    points, centres = (rng.integers(-999, 999, (n, 2), np.int16) for n in (900, 7))
    labels, sums = np.zeros(900, np.int32), np.zeros((7, 2), np.int32)
    run("kmeans_step", points, 900, centres, 7, labels, sums, threads=900)
    assert_array_equal(labels, ((points[:, None].astype(int) - centres) ** 2).sum(-1).argmin(1))
    assert_array_equal(sums, [points[labels == c].sum(0) for c in range(7)])


def test_embedding_gradients_add_narrow_floats_atomically(run, rng):
    tokens, gradients = rng.integers(0, 5, 60, np.int32), rng.integers(-3, 4, (60, 32))
    table, pairs = np.zeros((5, 32), np.float16), np.zeros((5, 32), bfloat16)
    run("embedding_gradient", tokens, gradients.astype(np.float16), table, pairs, grid=60, block=32)
    expected = [gradients[tokens == token].sum(0) for token in range(5)]
    assert_array_equal(table, expected)
    assert_array_equal(pairs.astype(np.float32), expected)
