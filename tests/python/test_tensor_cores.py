"""The matrix instructions, against NumPy and the layouts of the PTX manual.

Integers agree exactly. A floating result is within 2^-20 of the sum of its terms' magnitudes; or
2^-9 if it is a half or its inputs have 8 bits, as a GPU then keeps fewer bits.
"""

import ml_dtypes
import numpy as np
import pytest

import headrace as hr

TYPES = {
    "f16": np.float16, "bf16": ml_dtypes.bfloat16, "tf32": np.float32, "f32": np.float32, "f64": np.float64,
    "e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2, "s8": np.int8, "u8": np.uint8, "s32": np.int32,
}  # fmt: skip
GROUP, MEMBER = np.divmod(np.arange(32)[:, None], 4)


def random(kind, *shape):
    source = np.random.default_rng(shape)
    if kind[0] in "su":
        return source.integers(-128 * (kind[0] == "s"), 128, shape).astype(TYPES[kind])
    values = source.normal(size=shape)
    return (values.astype("float16") if kind == "tf32" else values).astype(TYPES[kind])


def raw(array):
    return hr.to_device(np.ascontiguousarray(array).view("uint8").ravel())


def assert_product(found, a, b, c):
    is_coarse = found.dtype == np.float16 or a.itemsize == 1
    bound = 0 if found.dtype == np.int32 else 2.0**-9 if is_coarse else 2.0**-20
    a, b, c = (each.astype("float64") for each in (a, b, c))
    assert (abs(found - (a @ b + c)) <= bound * (abs(a) @ abs(b) + abs(c))).all()


def places(rows, columns, run):
    """Each lane's rows and columns in a matrix whose pieces are `run` elements long."""
    piece, within = np.divmod(np.arange(rows * columns // 32), run)
    across, down = np.divmod(piece, rows // 8)
    return 8 * down + GROUP, (4 * across + MEMBER) * run + within


def listed(first, count):
    return "{" + ", ".join(f"%{first + i}" for i in range(count)) + "}"


def bound(kind, name, count):
    return ", ".join(f'"{kind}"({name}[threadIdx.x * {count} + {i}])' for i in range(count))


@pytest.mark.parametrize(
    "form",
    [
        "16 8 f32 f16 f16", "16 16 f32 f16 f16", "16 16 f16 f16 f16", "16 8 f32 bf16 bf16", "16 16 f32 bf16 bf16",
        "16 4 f32 tf32 tf32", "16 8 f32 tf32 tf32", "8 4 f64 f64 f64", "16 4 f64 f64 f64", "16 16 f64 f64 f64",
        "8 16 s32 s8 s8", "16 16 s32 u8 s8", "16 32 s32 s8 u8", "16 32 f32 e4m3 e4m3", "16 32 f32 e5m2 e4m3",
    ],
)  # fmt: skip
def test_mma(hopper, form):
    m, k, sums, left, right = (int(word) if word.isdigit() else word for word in form.split())
    a, b, c = random(left, m, k), random(right, k, 8), random(sums, m, 8)
    run, word = max(4 // a.itemsize, 1), max(a.itemsize, 4)
    held = a[places(m, k, run)], b.T[places(8, k, run)], c[places(m, 8, 2)]
    x, y, z = (each[0].nbytes // word for each in held)
    name, kind = ("double", "d") if word == 8 else ("unsigned", "r")
    source = f"""__global__ void k(const void *left, const void *right, void *sums) {{
        auto a = ({name} *)left, b = ({name} *)right, c = ({name} *)sums;
        asm("mma.sync.aligned.m{m}n8k{k}.row.col.{sums}.{left}.{right}.{sums} "
            "{listed(0, z)}, {listed(z, x)}, {listed(z + x, y)}, {listed(0, z)};"
            : {bound("+" + kind, "c", z)} : {bound(kind, "a", x)}, {bound(kind, "b", y)});
    }}"""
    arrays = [raw(each) for each in held]
    hr.compile(source).get_kernel("k")(*arrays, grid=1, block=32)
    found = np.empty_like(c)
    found[places(m, 8, 2)] = arrays[2].numpy().view(c.dtype).reshape(32, -1)
    assert_product(found, a, b, c)


WMMA = """
#include <mma.h>
using namespace nvcuda::wmma;
template <int M, int N, int K, class T, class Stored, class Sum, class Left, class Right>
__global__ void k(const void *left, const void *right, void *sums, int by_columns) {
    fragment<matrix_a, M, N, K, T, Left> a;
    fragment<matrix_b, M, N, K, T, Right> b;
    fragment<accumulator, M, N, K, Sum> c;
    load_matrix_sync(a, (const Stored *)left, 64);
    load_matrix_sync(b, (const Stored *)right, 64);
    load_matrix_sync(c, (const Sum *)sums, 64, by_columns ? mem_col_major : mem_row_major);
    for (int i = 0; i < a.num_elements; i++) a.x[i] = a.x[i] + a.x[i];
    mma_sync(c, a, b, c);
    store_matrix_sync((Sum *)sums, c, 64, by_columns ? mem_col_major : mem_row_major);
}"""
NAMES = {
    "f16": "half",
    "bf16": "__nv_bfloat16",
    "tf32": "float",
    "f32": "float",
    "f64": "double",
    "s8": "signed char",
    "u8": "unsigned char",
    "s32": "int",
}


@pytest.mark.parametrize(
    "form",
    [
        "16 16 16 f16 f32 row col", "16 16 16 f16 f16 col row", "32 8 16 f16 f32 row row", "8 32 16 f16 f32 col col",
        "16 16 16 bf16 f32 row col", "32 8 16 bf16 f32 col row", "16 16 8 tf32 f32 row col", "8 8 4 f64 f64 col row",
        "16 16 16 s8 s32 row col", "8 32 16 u8 s32 col row",
    ],
)  # fmt: skip
def test_wmma(device, form):
    m, n, k, kind, sums, left, right = (
        int(word) if word.isdigit() else word for word in form.split()
    )
    a, b, c = random(kind, 64, 64), random(kind, 65, 64)[1:], random(sums, 64, 64)
    arrays = raw(a.T if left == "col" else a), raw(b.T if right == "col" else b), raw(c)
    element = "precision::tf32" if kind == "tf32" else NAMES[kind]
    name = f"k<{m}, {n}, {k}, {element}, {NAMES[kind]}, {NAMES[sums]}, {left}_major, {right}_major>"
    hr.compile(WMMA).get_kernel(name)(*arrays, left == "col", grid=1, block=32)
    found = arrays[2].numpy().view(c.dtype).reshape(64, 64)
    found, c = (found.T, c.T) if left == "col" else (found, c)
    assert_product(found[:m, :n], (a + a)[:m, :k], b[:k, :n], c[:m, :n])
    assert (found[m:] == c[m:]).all() and (found[:, n:] == c[:, n:]).all()


def test_an_accumulator_of_wmma_has_the_layout_that_kernels_count_on(device):
    source = """#include <mma.h>
    __global__ void k(const float *c, float *held) {
        using namespace nvcuda::wmma;
        fragment<accumulator, 16, 16, 16, float> sums;
        load_matrix_sync(sums, c, 16, mem_row_major);
        for (int i = 0; i < 8; i++) held[threadIdx.x * 8 + i] = sums.x[i];
    }"""
    c, held = random("f32", 16, 16), hr.empty((32, 8), "float32")
    hr.compile(source).get_kernel("k")(hr.to_device(c), held, grid=1, block=32)
    assert (held.numpy() == c[places(16, 16, 2)]).all()


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("order", ["", ".trans"])
def test_ldmatrix_stmatrix_and_movmatrix(hopper, count, order):
    form = f".sync.aligned.m8n8.x{count}{order}.shared.b16"
    source = f"""__global__ void k(const int *in, int *held, int *turned, int *out) {{
        __shared__ alignas(16) int from[128], to[128];
        for (int i = threadIdx.x; i < 128; i += 32) from[i] = in[i], to[i] = 0;
        __syncthreads();
        asm volatile("ldmatrix{form} {listed(0, count)}, [%{count}];" : {bound("=r", "held", count)}
                     : "r"(int(__cvta_generic_to_shared(from + 4 * (31 - threadIdx.x)))) : "memory");
        asm volatile("stmatrix{form} [%{count}], {listed(0, count)};" :: {bound("r", "held", count)},
                     "r"(int(__cvta_generic_to_shared(to + 4 * threadIdx.x))) : "memory");
        asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;"
                     : "=r"(turned[threadIdx.x]) : "r"(held[threadIdx.x * {count}]));
        __syncthreads();
        for (int i = threadIdx.x; i < 128; i += 32) out[i] = to[i];
    }}"""
    rows = np.arange(256, dtype="int16").reshape(32, 8)
    held, turned, out = (hr.zeros(size, "int32") for size in (32 * count, 32, 128))
    hr.compile(source).get_kernel("k")(
        hr.to_device(rows.view("int32")), held, turned, out, grid=1, block=32
    )
    read = rows[::-1][: 8 * count].reshape(count, 8, 8)
    tiles = read.transpose(0, 2, 1) if order else read
    found = held.numpy().view("int16").reshape(32, count, 2)
    assert all((found[:, i] == tiles[i][places(8, 8, 2)]).all() for i in range(count))
    assert (turned.numpy().view("int16").reshape(8, 8) == tiles[0].T).all()
    assert (out.numpy().view("int16")[: read.size] == read.ravel()).all()


def lay_out(matrix, swizzle, is_transposed):
    """The bytes in shared memory of a matrix whose second axis is K, and its descriptor."""
    outer, depth = np.indices(matrix.shape)
    size, pitch = matrix.itemsize, swizzle or 16
    leading, stride = (2048, 1024) if is_transposed and swizzle else (128, 1024)
    if is_transposed:
        by_outer, by_depth = (leading, stride) if swizzle else (stride, leading)
        address = (
            outer * size % pitch
            + outer * size // pitch * by_outer
            + depth % 8 * pitch
            + depth // 8 * by_depth
        )
    else:
        address = (
            outer % 8 * pitch
            + outer // 8 * stride
            + depth * size % pitch
            + depth * size // pitch * leading
        )
    image = np.zeros(16384 // size, matrix.dtype)
    image[(address ^ (address >> 3 & pitch - 16)) // size] = matrix
    return image, leading << 12 | stride << 28 | {0: 0, 128: 1, 64: 2, 32: 3}[swizzle] << 62


@pytest.mark.parametrize(
    "form",
    [
        "f32 f16 f16 64", "f16 f16 f16 8", "f32 bf16 bf16 128 negated", "f32 bf16 bf16 64 a_turned",
        "f32 f16 f16 128 b_turned", "f32 bf16 bf16 24 a_held", "f32 tf32 tf32 16", "f32 tf32 tf32 16 a_held",
        "f32 e4m3 e5m2 32", "s32 s8 u8 32", "s32 u8 s8 16 a_held",
    ],
)  # fmt: skip
def test_wgmma(hopper, form):
    sums, left, right, columns, *marks = form.split()
    n, k = int(columns), 32 // np.dtype(TYPES[left]).itemsize
    a, b, c = random(left, 64, k), random(right, k, n), random(sums, 64, n)
    count, is_held = n * c.itemsize // 8, "a_held" in marks
    rest = [] if sums == "s32" else [-1 if "negated" in marks else 1, 1]
    rest += [int("a_turned" in marks), int("b_turned" in marks)][is_held:] * (k == 16)
    source = f"""__global__ void k(const void *image, const void *left, void *sums, uint2 x, uint2 y, int adds) {{
        __shared__ alignas(1024) int memory[8192];
        for (int i = threadIdx.x; i < 8192; i += 128) memory[i] = ((const int *)image)[i];
        asm volatile("fence.proxy.async;" ::: "memory");
        __syncthreads();
        size_t start = __cvta_generic_to_shared(memory) >> 4;
        auto a = (const int *)left; auto c = (int *)sums;
        asm volatile("{{ .reg .pred p; setp.ne.b32 p, %{count + 6}, 0; wgmma.fence.sync.aligned;"
            "wgmma.mma_async.sync.aligned.m64n{n}k{k}.{sums}.{left}.{right} {listed(0, count)}, "
            "{listed(count, 4) if is_held else f"%{count + 4}"}, %{count + 5}, {", ".join(map(str, ["p", *rest]))};"
            "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }}"
            : {bound("+r", "c", count)} : {bound("r", "a", 4)}, "l"(start + x.x + (size_t(x.y) << 32)),
              "l"(start + 1024 + y.x + (size_t(y.y) << 32)), "r"(adds) : "memory");
    }}"""
    kernel = hr.compile(source).get_kernel("k")
    held = raw(a.reshape(4, 16, k)[(slice(None), *places(16, k, k // 8))])
    where = (slice(None), *places(16, n, 2))
    for swizzle in 0, 32, 64, 128:
        first, x = lay_out(a, swizzle, "a_turned" in marks)
        second, y = lay_out(b.T, swizzle, "b_turned" in marks)
        image, out = (
            raw(np.concatenate([first.view("uint8"), second.view("uint8")])),
            raw(c.reshape(4, 16, n)[where]),
        )
        adds = swizzle != 32
        kernel(
            image,
            held,
            out,
            divmod(x, 2**32)[::-1],
            divmod(y, 2**32)[::-1],
            adds,
            grid=1,
            block=128,
        )
        found = np.empty((4, 16, n), c.dtype)
        found[where] = out.numpy().view(c.dtype).reshape(4, 32, -1)
        assert_product(found.reshape(64, n), -a if "negated" in marks else a, b, c * adds)
