"""mbarriers, bulk copies and clusters. Each kernel has a bug that the CPU device must find."""

import numpy as np
import pytest

import headrace as hr

HEAD = r"""
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
#define T threadIdx.x
#define B blockIdx.x
#define ASM(text, ...) asm volatile(text :: __VA_ARGS__ : "memory")
#define AT(x) "r"(int(__cvta_generic_to_shared(x)))
#define TO_SHARED "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
__device__ void wait(void *barrier, int parity) {
    for (int is_done = 0; !is_done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                     : "=r"(is_done) : AT(barrier), "r"(parity) : "memory");
}
__device__ void set_up(void *barrier, int count) {
    if (!T) ASM("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async;", AT(barrier), "r"(count));
    __syncthreads();
}
__device__ void expect(void *barrier, int bytes) {
    ASM("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", AT(barrier), "r"(bytes));
}
__device__ int in_block(void *own, int rank) {
    int other;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(other) : AT(own), "r"(rank));
    return other;
}
#define KERNEL __global__ void k(const int *in, int *out)
#define SHARED __shared__ alignas(128) int s[128]; __shared__ alignas(8) char bar[8];
"""
X = np.arange(1, 513, dtype="int32")
BACK = X[:128][::-1]

# The body, the blocks in a cluster, the result, and what the check says of the bug.
KERNELS = {
    "a bulk load": (
        """SHARED set_up(bar, 1);
        if (!T) expect(bar, 512);
        if (!T) ASM(TO_SHARED " [%0], [%1], 512, [%2];", AT(s), "l"(in), AT(bar));
        BUG(wait(bar, 0), ); out[T] = s[127 - T];""",
        1, BACK, "asynchronous",
    ),
    "the count of bytes": (
        """SHARED set_up(bar, 1);
        if (!T) expect(bar, BUG(512, 1024));
        if (!T) ASM(TO_SHARED " [%0], [%1], 512, [%2];", AT(s), "l"(in), AT(bar));
        wait(bar, 0); out[T] = s[127 - T];""",
        1, BACK, "can never complete",
    ),
    "a bulk store and a sum": (
        """SHARED s[T] = in[T]; ASM("fence.proxy.async;", AT(s)); __syncthreads();
        if (!T) ASM("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 512; cp.async.bulk.commit_group;", "l"(out), AT(s));
        if (!T) ASM("cp.async.bulk.wait_group %0;", "n"(BUG(0, 1)));
        __syncthreads(); s[T] = 1000; ASM("fence.proxy.async;", AT(s)); __syncthreads();
        if (!T) ASM("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.s32 [%0], [%1], 512;"
                    "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;", "l"(out), AT(s));""",
        1, X[:128] + 1000, "asynchronous",
    ),
    "phases": (
        """SHARED set_up(bar, 128); int sum = 0;
        for (int i = 0; i < 8; i++) {
            if (i % 2) sum += s[127 - T]; else s[T] = in[T];
            ASM("mbarrier.arrive.shared.b64 _, [%0];", AT(bar)); wait(bar, BUG(i % 2, 1));
        }
        out[T] = sum;""",
        1, BACK * 4, "race|arrivals",
    ),
    "named barriers and elect": (
        """SHARED int is_one;
        asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.b32 %0, 1, 0, p; }" : "=r"(is_one));
        if (T < 64) { s[T] = in[T] * __popc(__ballot_sync(~0u, is_one)); ASM("bar.arrive 3, %0;", "n"(128)); }
        else { BUG(ASM("bar.sync 3, %0;", "n"(128)), ); out[T - 64] = s[T - 64] + s[127 - T]; }""",
        1, [65] * 64, "race",
    ),
    "distributed shared memory": (
        """SHARED auto c = cg::this_cluster(); s[T] = in[c.thread_rank()];
        BUG(c.sync(), __syncthreads());
        out[B * 128 + T] = c.map_shared_rank(s, (c.block_rank() + 1) % c.num_blocks())[T]; c.sync();""",
        4, np.roll(X, -128), "",
    ),
    "atomics across a cluster": (
        """SHARED auto c = cg::this_cluster(); s[T] = 0; c.sync();
        atomicAdd(c.map_shared_rank(s, 0) + T, in[T] * c.dim_blocks().x); BUG(c.sync(), );
        if (!B) out[T] = s[T];""",
        2, X[:128] * 4, "",
    ),
    "multicast": (
        """SHARED auto c = cg::this_cluster(); set_up(bar, 1); if (!T) expect(bar, 512); c.sync();
        if (!T) ASM(TO_SHARED ".multicast::cluster [%0], [%1], 256, [%2], %3;", AT(s + 64 * B), "l"(in + 64 * B), AT(bar), "h"(short(BUG(3, 1))));
        wait(bar, 0); out[B * 128 + T] = s[T]; c.sync();""",
        2, np.tile(X[:128], 2), "can never complete",
    ),
    "a copy to another block": (
        """SHARED __shared__ alignas(128) int own[128]; auto c = cg::this_cluster(); own[T] = in[B * 128 + T];
        ASM("fence.proxy.async;", AT(s)); set_up(bar, 2); if (!T) expect(bar, 512); c.sync();
        if (!T) ASM("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 512, [%2];",
                    "r"(in_block(s, !B)), AT(own), "r"(in_block(bar, !B)));
        if (T == BUG(1, 200)) ASM("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];", "r"(in_block(bar, !B)));
        wait(bar, 0); out[B * 128 + T] = s[T]; c.sync();""",
        2, np.roll(X[:256], 128), "can never complete",
    ),
    "cuda::barrier": (
        """SHARED __shared__ cuda::barrier<cuda::thread_scope_block> b;
        if (!T) init(&b, 128);
        __syncthreads();
        cuda::memcpy_async(cg::this_thread_block(), s, in, cuda::aligned_size_t<16>(512), b);
        BUG(b.arrive_and_wait(), __syncthreads()); out[T] = s[127 - T];""",
        1, BACK, "asynchronous",
    ),
    "cuda::pipeline": (
        """SHARED __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
        auto block = cg::this_thread_block(); auto pipe = cuda::make_pipeline(block, &state); int sum = 0;
        for (int i = 0; i < 4; i++) {
            pipe.producer_acquire(); cuda::memcpy_async(block, s, in + 128 * i, 512, pipe); pipe.producer_commit();
            BUG(pipe.consumer_wait(), __syncthreads()); sum += s[127 - T]; __syncthreads(); pipe.consumer_release();
        }
        out[T] = sum;""",
        1, X.reshape(4, 128).sum(0)[::-1], "asynchronous",
    ),
    "wgmma": (
        """__shared__ alignas(1024) int s[512]; for (int i = T; i < 512; i += 128) s[i] = 0x01010101;
        ASM("fence.proxy.async;", AT(s)); __syncthreads();
        int d[4] = {}; size_t both = __cvta_generic_to_shared(s) >> 4 | 8 << 16 | size_t(16) << 32;
        asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {%0, %1, %2, %3}, %4, %4, 1;"
                     "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned %5;"
                     : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]) : "l"(both), "n"(BUG(0, 1)) : "memory");
        out[T] = d[0] + d[3];""",
        1, [64] * 128, "before its wgmma.wait_group",
    ),
}  # fmt: skip


def is_right(name, has_bug):
    body, cluster, expected, _ = KERNELS[name]
    head = "#include <cuda/barrier>\n#include <cuda/pipeline>\n" if "cuda::" in body else ""
    source = f"#define BUG(right, wrong) {'wrong' if has_bug else 'right'}\n{head}{HEAD}KERNEL {{ {body} }}"
    out, kernel = hr.zeros(512, "int32"), hr.compile(source, name="k.cu").get_kernel("k")
    kernel(hr.to_device(X), out, grid=1, block=128, cluster=cluster if cluster > 1 else None)
    return np.array_equal(out.numpy()[: len(expected)], expected)


@pytest.mark.parametrize("name", KERNELS)
def test_a_sound_kernel_is_right(hopper, name):
    assert is_right(name, False)


@pytest.mark.cpu
@pytest.mark.parametrize("name", KERNELS)
def test_a_sound_kernel_draws_no_report(hopper, checking, name):
    assert is_right(name, False)


@pytest.mark.cpu
@pytest.mark.parametrize("name", KERNELS)
def test_a_bug_shows_by_default(hopper, name):
    try:
        assert not is_right(name, True)
    except hr.DeviceError as error:
        assert "k.cu" in str(error)


@pytest.mark.cpu
@pytest.mark.parametrize("name", [name for name in KERNELS if KERNELS[name][3]])
def test_the_check_reports_a_bug(hopper, checking, name):
    with pytest.raises(hr.DeviceError, match=KERNELS[name][3]):
        is_right(name, True)


@pytest.mark.parametrize("name", ["cuda::barrier", "cuda::pipeline"])
def test_the_librarys_barriers_need_no_hopper(device, name):
    assert is_right(name, False)


SHAPED = """template <int N> __global__ void __cluster_dims__(N, 2) k(int *out) {
    auto c = cg::this_cluster();
    out[blockIdx.y * gridDim.x + B] = 100 * cg::this_grid().cluster_rank() + 10 * c.block_rank() + c.num_blocks();
}
__global__ void plain(int *out) { *out = __CUDA_ARCH__; }"""


def test_a_kernel_can_have_its_own_cluster(hopper):
    code, out = hr.compile(HEAD + SHAPED), hr.zeros((2, 4), "int32")
    code.get_kernel("k<2>")(out, grid=(4, 2), block=1)
    assert out.numpy().tolist() == [[4, 14, 104, 114], [24, 34, 124, 134]]
    with pytest.raises(ValueError, match="no multiple of the 2 in its __cluster_dims__"):
        code.get_kernel("k<2>")(out, grid=(3, 2), block=1)


@pytest.mark.cpu
def test_the_cpu_device_stands_for_the_architecture_that_is_chosen(device):
    def arch_of(code):
        out = np.zeros(1, "int32")
        code.get_kernel("plain")(out, grid=1, block=1)
        return out[0]

    older = hr.compile(HEAD + SHAPED)
    with pytest.raises(NotImplementedError, match="HEADRACE_CPU_ARCH=sm_90a"):
        older.get_kernel("k<2>")
    assert arch_of(hr.compile(HEAD + SHAPED, arch="sm_90a")) == 900
    try:
        assert hr.Device("cpu:sm_90a") is device and device.arch == "90"
        assert device.properties.max_shared_memory_per_block_optin == 227 * 1024
        assert (arch_of(older), arch_of(hr.compile(HEAD + SHAPED))) == (800, 900)
    finally:
        hr.Device("cpu:sm_80")
    with pytest.raises(ValueError, match="choose sm_80 or sm_90a"):
        hr.Device("cpu:sm_75")
