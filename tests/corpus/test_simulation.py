import hashlib
import zlib

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special


def test_gravity_sums_over_tiles_of_bodies(run, rng):
    bodies, accelerations = rng.random((192, 4), np.float32), np.zeros((192, 3), np.float32)
    run("gravity", bodies, accelerations, grid=3, block=64, shmem_size=64 * 16)
    r = bodies[None, :, :3].astype(np.float64) - bodies[:, None, :3]
    pull = bodies[:, 3] * ((r**2).sum(-1) + 0.25) ** -1.5
    assert_allclose(accelerations, (r * pull[..., None]).sum(1), atol=1e-3)


def test_black_scholes_prices_calls(run, rng):
    spot, years, call = rng.uniform(50, 150, 400), rng.uniform(0.1, 5, 400), np.zeros(400)
    run("black_scholes", spot, years, 100, 0.03, 0.2, call, 400, threads=400)
    forward, spread = spot * np.exp(0.03 * years), 0.2 * np.sqrt(years)
    above, below = (special.ndtr(np.log(forward / 100) / spread + s * spread) for s in (0.5, -0.5))
    assert_allclose(call, spot / forward * (forward * above - 100 * below), rtol=0, atol=1e-11)


def test_mandelbrot_orbits_match_bit_for_bit(run):
    escapes = np.zeros((64, 96), np.int32)
    run("mandelbrot", escapes, 100, grid=64, block=96)
    im, re = np.mgrid[-32:32, -64:32].astype(np.float32) / 32
    x, y, expected = np.zeros((3, 64, 96), np.float32)
    for _ in range(100):
        inside = x * x + y * y <= 4
        expected += inside
        x, y = np.where(inside, [x * x - y * y + re, (x + x) * y + im], [x, y])
    assert_array_equal(escapes, expected)


def test_fft_agrees_with_numpy(run, rng):
    parts = rng.standard_normal((4, 512), np.float32)
    expected = np.fft.fft(parts.astype(np.float64).view(np.complex128))
    run("fft", parts, grid=4, block=128)
    assert_allclose(parts.view(np.complex64), expected, atol=1e-4)


def test_filter_gain_divides_complex_numbers(run):
    numerator, denominator = np.array([0.2, 0.5, -0.1, 0.3]), np.array([1, -0.4, 0.2, 0.1])
    gain = np.zeros(64)
    run("filter_gain", numerator, denominator, 3, gain, grid=1, block=64)
    response = np.fft.fft(numerator, 128) / np.fft.fft(denominator, 128)
    assert_allclose(gain, abs(response[:64]), rtol=1e-12)


def test_philox_gives_numpys_stream(run):
    key, numbers = [2**63 + 12345, 987654321], np.zeros(1024, np.uint64)
    run("philox", *key, numbers, grid=2, block=128)
    assert_array_equal(numbers, np.random.Philox(key=np.array(key, np.uint64)).random_raw(1024))


def test_crc32_agrees_with_zlib(run, rng):
    messages, checksums = rng.integers(0, 256, (50, 77), np.uint8), np.zeros(50, np.uint32)
    run("crc32", messages, 77, checksums, grid=1, block=50)
    assert checksums.tolist() == [zlib.crc32(message) for message in messages]


def test_sha1_agrees_with_hashlib(run, rng):
    messages, digests = rng.integers(0, 2**32, (40, 8), np.uint32), np.zeros((40, 5), np.uint32)
    run("sha1", messages, digests, grid=1, block=40)
    assert digests.tobytes() == b"".join(hashlib.sha1(message).digest() for message in messages)


def test_modular_power_divides_64_bit_integers(run, rng):
    bases, powers = rng.integers(0, 2**32, 64, np.uint32), np.zeros(64, np.uint32)
    exponent, modulus = 2**63 + 2**40 + 77, 2**32 - 5
    run("modular_power", bases, exponent, modulus, powers, grid=1, block=64)
    assert powers.tolist() == [pow(base, exponent, modulus) for base in bases.tolist()]
