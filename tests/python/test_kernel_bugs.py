"""Classic bugs, each a small change to a kernel that works. The CPU device must show them all."""

import functools

import numpy as np
import pytest

import headrace as hr
from support import run_python

pytestmark = [pytest.mark.cpu, pytest.mark.usefixtures("device")]

HEAD = """#include <cuda_pipeline.h>
#include <headrace/tensor.cuh>
#define T threadIdx.x
#define B blockIdx.x
#define KERNEL __global__ void k(const int *in, int *out, int *fresh, int one)
#line 1
"""
X = np.arange(1, 1025, dtype="int32")
SUM = "for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);"

# name: (body, grid, block, the first results, what the check says)
BUGS = {
    "tile": (
        "__shared__ int s[128]; s[T] = in[T]; BUG(__syncthreads(), ); out[T] = s[127 - T];",
        1, 128, X[127::-1], "race on shared"),
    "tile of two warps": (
        "__shared__ int s[64]; s[T] = in[T]; BUG(__syncthreads(), ); out[T] = s[63 - T];",
        1, 64, X[63::-1], "race on shared"),
    "broadcast": (
        "__shared__ int s; if (!T) s = in[6]; BUG(__syncthreads(), ); out[T] = s;",
        1, 256, [7] * 256, "shared variable `s`"),
    "tree": (
        """__shared__ int s[512]; s[T] = in[T]; __syncthreads();
        for (int d = blockDim.x / 2; d; d /= 2) { if (T < d) s[T] += s[T + d]; BUG(__syncthreads(), ); }
        if (!T) *out = *s;""", 1, 512, [X[:512].sum()], "race on shared"),
    "sums of warps after a long loop": (
        f"""__shared__ int s[8]; int v = 0; for (int i = 0; i < 3000 * one; i++) v += in[(T + i) % 4];
        {SUM} if (T % 32 == 0) s[T / 32] = v; BUG(__syncthreads(), );
        if (!T) for (int i = 0; i < 8; i++) *out += s[i];""", 1, 256, [7500 * 256], "race on shared"),
    "next tile": (
        """__shared__ int s[256]; int v = 0; for (int i = 0; i < 4 * one; i++) {
        s[T] = in[256 * i + T]; __syncthreads(); v += s[255 - T]; BUG(__syncthreads(), ); } out[T] = v;""",
        1, 256, X.reshape(4, 256).sum(0)[::-1], "race on shared"),
    "shared counter": (
        """__shared__ int n; if (!T) n = 0; __syncthreads(); BUG(atomicAdd(&n, 1), n++);
        __syncthreads(); *out = n;""", 1, 96, [96], "race on shared"),
    "histogram that is not cleared": (
        """__shared__ int s[4]; BUG(if (T < 4) s[T] = 0, ); __syncthreads(); atomicAdd(s + T % 4, 1);
        __syncthreads(); if (T < 4) out[T] = s[T];""", 1, 64, [16] * 4, "shared memory that nothing"),
    "tile that is filled in part": (
        """__shared__ int s[64]; if (T < 50) s[T] = in[T]; BUG(else s[T] = 0, ); __syncthreads();
        if (!T) for (int i = 0; i < 64 * one; i++) *out += s[i];""",
        1, 64, [1275], "shared memory that nothing"),
    "global total": (
        "if (!T) BUG(atomicAdd(out, in[B]), *out += in[B]);", 100, 32, [5050], "of block"),
    "total that block 0 clears": (
        "BUG(, if (!B && !T) *out = one - 1); if (!T) atomicAdd(out, 1);", 9, 32, [9], "of block"),
    "last block with no flag": (
        """if (!T) out[B + 1] = in[B]; if (B == 15 && !T) for (int i = 0; i < 15 * one; i++)
        *out += BUG(in[i], out[i + 1]);""", 16, 32, [120], "of block"),
    "reversal in place": (
        """out[T] = in[T]; __syncthreads(); int v = out[255 * one - T]; BUG(__syncthreads(), );
        out[T] = v;""", 1, 256, X[255::-1], "race on global"),
    "exchange through global memory": (
        "out[256 + T] = in[T]; BUG(__syncthreads(), ); out[T] = out[511 - T];",
        1, 256, X[255::-1], "race on global"),
    "accumulator that is not cleared": (
        """BUG(if (!T) *fresh = 0, ); __syncthreads(); atomicAdd(fresh, 1); __syncthreads();
        *out = *fresh;""", 1, 32, [32], "global memory that nothing"),
    "last element": (
        """if (T < BUG(1024, 1023)) fresh[T] = in[T]; __syncthreads(); out[T] = fresh[1023 - T];""",
        1, 1024, X[::-1], "global memory that nothing"),
    "local array that is not cleared": (
        """int n[16] BUG(= {}, ); for (int i = 0; i < 64 * one; i++) n[in[i] % 16]++;
        out[T] = n[T];""", 1, 16, [4] * 16, "local memory that nothing"),
    "heap that is not cleared": (
        """int *p = (int *)malloc(64); for (int i = 0; i < BUG(16, 8) * one; i++) p[i] = 1;
        *out = p[12 * one]; free(p);""", 1, 1, [1], "global memory that nothing"),
    "barrier in a branch": (
        "BUG(__syncthreads(), if (T < 64) __syncthreads()); out[T] = in[T];", 1, 128, X[:128], "not all threads"),
    "mask without the caller": (
        "out[T] = __shfl_xor_sync(BUG(~0u, 0xffff), in[T], 16);", 1, 32, X[np.arange(32) ^ 16], "leaves out lane 16"),
    "mask without the source": (
        "if (T < 16) out[T] = __shfl_down_sync(0xffff, in[T], 8, BUG(16, 32));",
        1, 32, [*range(9, 17), *range(9, 17)], "undefined value"),
    "lane that has returned": (
        f"BUG(, if (T >= 20 * one) return); int v = T < 20 ? in[T] : 0; {SUM} if (!T) *out = v;",
        1, 32, [210], "undefined value"),
    "copy with no wait": (
        """__shared__ int s[64]; __pipeline_memcpy_async(s + T, in + T, 4); __pipeline_commit();
        BUG(__pipeline_wait_prior(0), ); __syncthreads(); out[T] = s[T];""",
        1, 64, X[:64], "asynchronous copy"),
    "wait for too few copies": (
        """__shared__ int s[2][64]; for (int i = 0; i < 2; i++) {
        __pipeline_memcpy_async(&s[i][T], in + T, 4); __pipeline_commit(); }
        __pipeline_wait_prior(1); out[T] = s[BUG(0, 1)][T];""", 1, 64, X[:64], "asynchronous copy"),
    "wait with no barrier": (
        """__shared__ int s[128]; __pipeline_memcpy_async(s + T, in + T, 4); __pipeline_commit();
        __pipeline_wait_prior(0); BUG(__syncthreads(), ); out[T] = s[127 - T];""",
        1, 128, X[127::-1], "race on shared"),
    "misaligned vector": (
        "int4 v = *(const int4 *)(in + BUG(4, 3) * one); *out = v.x + v.y + v.z + v.w;",
        1, 1, [26], "misaligned read of 16 bytes"),
    "one local array into the next": (
        """int a[BUG(9, 8)], b[9]; for (int i = 0; i < 9 * one; i++) a[i] = in[i], b[i] = 0;
        out[T] = a[T % 8] + b[T % 8];""", 1, 8, X[:8], "which has 32 bytes"),
    "buffers that are swapped": (
        """int *a = out, *b = fresh; for (int i = 0; i < 3 * one; i++) {
        a[T + (i == 2) * BUG(0, 1)] = in[T]; int *c = a; a = b; b = c; __syncthreads(); }""",
        1, 1024, X, "byte 4096 of argument 2"),
    "pointers in a local table": (
        "int *both[] = {fresh, out, fresh}; both[one][T + BUG(0, 1)] = in[T];",
        1, 1024, X, "byte 4096 of argument 2"),
    "tensor's index": (
        """hr::tensor<const int, 2> t = {in, {4, 8}, {8, 1}};
        out[T] = BUG(t(T % 4, T / 4), t(T % 4, T / 2));""",
        1, 32, X[:32].reshape(4, 8).T.ravel(), "index 8 on axis 1 of an hr::tensor, whose extent is 8"),
}  # fmt: skip

# These give the right answer unless they are checked, as they mostly do on a GPU.
QUIET_BUGS = {
    "part of a misaligned vector": (
        "int4 v = *(const int4 *)(in + BUG(4, 2) * one); *out = v.x + v.y + BUG(0, 4);",
        1, 1, [11], "misaligned"),
    "flag with no fence": (
        """if (T) return; fresh[B] = in[B]; BUG(__threadfence(), );
        if (atomicAdd(out + 1, 1) == 7) for (int i = 0; i < 8 * one; i++) *out += fresh[i];""",
        8, 32, [36], "of block"),
    "warp with no __syncwarp": (
        "__shared__ int s[32]; s[T] = in[T]; BUG(__syncwarp(), ); out[T] = s[31 - T];",
        1, 32, X[31::-1], "__syncwarp"),
}  # fmt: skip

SOUND = {
    "volatile warp reduction": (
        """__shared__ int s[64]; s[T] = in[T]; __syncthreads(); volatile int *v = s;
        if (T < 32) for (int d = 32; d; d /= 2) v[T] += v[T + d]; if (!T) *out = *s;""", 1, 64, [2080]),
    "reduction of half a warp": (
        "int v = in[T]; for (int d = 8; d; d /= 2) v += __shfl_down_sync(0xffff, v, d); if (!T) *out = v;",
        1, 16, [136]),
    "shuffle whose rubbish is passed over": (
        """int v = in[T]; for (int d = 16; d; d /= 2) { int other = __shfl_down_sync(0xfffff, v, d);
        if (T + d < 20 * one) v += other; } out[T] = v;""", 1, 20, [210]),
    "maximum by swapping": (
        """int old = *out, seen; do { seen = old; old = atomicCAS(out, seen, max(seen, in[B * 64 + T])); }
        while (old != seen);""", 16, 64, [1024]),
    "look before atomicMax": ("if (in[B * 64 + T] > *out) atomicMax(out, in[B * 64 + T]);", 16, 64, [1024]),
    "flag that many raise": ("if (in[B * 64 + T] % 3) *out = 1;", 16, 64, [1]),
    "lock": (
        """if (T % 32) return; while (atomicCAS(out + 1, 0, 1)); __threadfence(); *out += in[B];
        __threadfence(); atomicExch(out + 1, 0);""", 10, 64, [110]),
    "last block sums": (
        """__shared__ bool is_last; fresh[B * 32 + T] = in[B]; __threadfence(); __syncthreads();
        if (!T) is_last = atomicInc((unsigned *)out + 1, 99) == 29; __syncthreads();
        if (is_last && T < 30) atomicAdd(out, fresh[T * 32 + 5]);""", 30, 32, [465]),
    "look-back scan": (
        """if (T) return; volatile int *flags = out + 512; int sum = in[B];
        if (B) { while (!flags[B - 1]); __threadfence(); sum += out[B - 1]; }
        out[B] = sum; __threadfence(); flags[B] = 1;""", 200, 32, X[:200].cumsum()),
    "bytes of one word": ("((char *)out)[T] = 1;", 1, 64, [0x01010101] * 16),
    "threads that leave a loop for good": (
        """__shared__ int s[256]; for (int i = 0; i < 3 * one; i++) { s[T] = i; __syncthreads();
        int v = s[T % 64]; __syncthreads(); out[T] += v; if (T >= 64 + 64 * i) return; }""",
        1, 256, [3] * 64 + [0] * 192),
    "pointer to an array's end": (
        "const int *ends[] = {in, in + 1024, in + 8}; out[T] = ends[one][-1 - int(T)];", 1, 32, X[:-33:-1]),
    "two stages of copies": (
        """__shared__ int s[2][128]; int v = 0; __pipeline_memcpy_async(s[0] + T, in + T, 4); __pipeline_commit();
        for (int i = 0; i < 8 * one; i++) {
        if (i < 7) __pipeline_memcpy_async(s[~i & 1] + T, in + 128 * (i + 1) + T, 4);
        __pipeline_commit(); __pipeline_wait_prior(1); __syncthreads(); v += s[i & 1][127 - T];
        __syncthreads(); } out[T] = v;""", 1, 128, X.reshape(8, 128).sum(0)[::-1]),
    "CUB": (
        """using Sort = cub::BlockRadixSort<int, 128, 2>; using Scan = cub::BlockScan<int, 128>;
        __shared__ union { Sort::TempStorage sort; Scan::TempStorage scan; } room;
        int v[] = {in[255 - T], in[T]}; Sort(room.sort).Sort(v); __syncthreads();
        Scan(room.scan).InclusiveSum(v, v); out[2 * T] = v[0]; out[2 * T + 1] = v[1];""",
        1, 128, X[:256].cumsum()),
}  # fmt: skip
ALL = BUGS | QUIET_BUGS | SOUND


@functools.cache
def kernel_of(name, has_bug):
    body = ALL[name][0]
    head = f"#define BUG(right, wrong) {'wrong' if has_bug else 'right'}\n{HEAD}"
    if "cub::" in body:
        head = (
            "#include <cub/block/block_radix_sort.cuh>\n#include <cub/block/block_scan.cuh>\n"
            + head
        )
    return hr.compile(f"{head}KERNEL {{ {body} }}", name="bug.cu").get_kernel("k")


def is_right(name, has_bug, is_checked):
    _, grid, block, expected, *_ = ALL[name]
    out, was_checked = hr.zeros(1024, "int32"), hr.set_checking(is_checked)
    try:
        kernel_of(name, has_bug)(X, out, hr.empty(1024, "int32"), 1, grid=grid, block=block)
    finally:
        hr.set_checking(was_checked)
    return np.array_equal(out.numpy()[: len(expected)], expected)


@pytest.mark.parametrize("name", ALL)
def test_a_sound_kernel_is_right_and_draws_no_report(name):
    assert is_right(name, False, False)
    assert is_right(name, False, True)


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_shows_by_default(name):
    try:
        assert not is_right(name, True, False)
    except hr.DeviceError as error:
        assert "bug.cu" in str(error)


@pytest.mark.parametrize("name", BUGS | QUIET_BUGS)
def test_the_check_reports_a_bug_with_its_line_block_and_thread(name):
    with pytest.raises(hr.DeviceError, match=r"at bug.cu:\d, block \(.*\), thread \(") as raised:
        is_right(name, True, True)
    assert ALL[name][4] in str(raised.value)


def test_races_that_are_allowed_are_not_reported():
    out, was_checked = hr.zeros(1024, "int32"), hr.set_checking(True)
    try:
        hr.allow_races(out)
        kernel_of("global total", True)(X, out, out, 1, grid=4, block=32)
    finally:
        hr.set_checking(was_checked)
    assert 0 < out.numpy()[0] <= 10


def test_the_seed_picks_an_order_that_repeats(device):
    script = """
        import numpy as np, headrace as hr
        out = np.zeros(33, "int32")
        hr.compile('''__global__ void k(int *out) {
            if (threadIdx.x % 32 == 0) out[1 + atomicAdd(out, 1)] = blockIdx.x * 8 + threadIdx.x / 32;
        }''').get_kernel("k")(out, grid=4, block=256)
        assert sorted(out[1:]) == list(range(32)) != list(out[1:])
        print(out)
    """
    first, again, other = (
        run_python(script, device, HEADRACE_CPU_SEED=seed, HEADRACE_CHECK=None) for seed in "556"
    )
    assert first == again != other


def test_fresh_memory_is_nan_in_every_floating_type():
    for dtype in "float16", "float32", "float64":
        assert np.isnan(hr.empty(9, dtype).numpy()).all()
