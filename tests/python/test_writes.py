"""What a kernel's code proves that it writes, whatever its declaration says."""

import numpy as np
import pytest

import headrace as hr
from support import needs_nvidias_compilers, stalled

pytestmark = pytest.mark.usefixtures("device")

HEAD = """#include <headrace/tensor.cuh>
__device__ float *kept;
__device__ __noinline__ void clear(float *p) { *p = 0; }
#define T threadIdx.x
"""
# (parameters, body, which of them count as written)
KERNELS = [
    ("float *a, float *b", "b[T] = a[T];", "b"),
    ("float *a, float *b", "b[T] = __ldg(a + T) + ((float4 *)a)[T].y;", "b"),
    ("float *a, float *b, int n", "for (float *p = a; p < a + n; p++) b[p - a] = *p;", "b"),
    ("float *a, float *b", "__shared__ float s[9]; s[T] = a[T]; __syncthreads(); atomicAdd(b, s[8 - T]);", "b"),
    ("float *a, float *b, long long *c", "b[c[T]] = a[T];", "b"),
    ("hr::tensor<float, 2> a, hr::tensor<float, 2> b", "b(T, 1) = a(1, T);", "b"),
    ("float *a, float *b, int n", "(n ? a : b)[T] = 1;", "a b"),
    ("float *a, const float *b", "", "a"),
    ("float *a, float *b", "if (b[0] == 9) a[0] = 1;", "a"),
    ("float *a, float *b", "kept = a + (int)*b;", "a"),
    ("float *a, float *b", "*b = 1; clear(a);", "a b"),
    ("float *a, long long *b", "*b = (long long)a;", "a b"),
    ("float *a", "*(float *)__shfl_sync(~0u, (long long)(a + T), 3) = 1;", "a"),
    ("float *a", "*(float *)(((size_t)a + 63) / 64 * 64) = 1;", "a"),
    ("float *a, float *b, int n", "float *both[] = {a, b, a, a}; *both[n] = 1;", "a b"),
    ("float **a", "**a = 1;", "a"),
    ("float *a", 'asm volatile("st.f32 [%0], 0f00000000;" :: "l"(a));', "a"),
    ("const float *a, const float *b", "*(float *)a = *b;", "a"),
    ("const float *a", "clear((float *)a);", ""),
]  # fmt: skip


@pytest.mark.parametrize("arch", [None, pytest.param("sm_90", marks=needs_nvidias_compilers)])
def test_a_parameter_is_written_wherever_there_is_doubt(arch):
    source = "".join(f"__global__ void k{i}({k[0]}) {{ {k[1]} }}\n" for i, k in enumerate(KERNELS))
    code = hr.compile(HEAD + source, arch=arch)
    for i, (_, body, written) in enumerate(KERNELS):
        found = [each.name for each in code.get_kernel(f"k{i}").parameters if each.is_written]
        assert found == written.split(), body


COPY = "__global__ void copy(float *a, float *b) { b[threadIdx.x] = a[threadIdx.x]; }"
LIAR = "__global__ void liar(const float *a) { *(float *)a = 1; }"


def test_readers_with_no_const_run_side_by_side(device, stream):
    copy, other = hr.compile(COPY).get_kernel("copy"), device.create_stream()
    a, b, c = (hr.to_device(np.full(4, value, "float32")) for value in (1, 0, 0))
    copy(a, b, grid=1, block=4)
    device.sync()
    with stalled(stream):
        copy(a, b, grid=1, block=4, stream=stream)
        copy(a, c, grid=1, block=4, stream=other)
        other.sync()
        assert not stream.record().is_done
    assert c.numpy().all()


@pytest.mark.parametrize("head", ["", "template <class T> "])
def test_an_array_that_is_only_read_may_be_read_only_or_require_grad(device, head):
    torch, jnp = pytest.importorskip("torch"), pytest.importorskip("jax.numpy")
    copy = hr.compile(head + COPY.replace("float", "T" if head else "float")).get_kernel("copy")
    place = "cpu" if device.is_cpu else "cuda"
    a, b = torch.ones(4, device=place, requires_grad=True), torch.zeros(4, device=place)
    copy(a, b, grid=1, block=4)
    assert (a._version, b._version, b.sum().item()) == (0, 1, 4)
    with pytest.importorskip("jax").default_device(place.replace("cuda", "gpu")):
        copy(jnp.full(4, 2.0), b, grid=1, block=4)
    assert b.sum().item() == 8
    with pytest.raises(ValueError, match="requires grad"):
        copy(b, a, grid=1, block=4)


def test_both_ops_refuse_a_kernel_that_casts_its_const_away(device):
    torch = pytest.importorskip("torch")
    import headrace.jax
    import headrace.torch

    for op in headrace.torch.op, headrace.jax.op:
        with pytest.raises(TypeError, match="casts the const away"):
            op(hr.compile(LIAR).get_kernel("liar"))
    template = hr.compile("template <class T> " + LIAR.replace("float", "T")).get_kernel("liar")
    a = torch.zeros(1, device="cpu" if device.is_cpu else "cuda")
    with pytest.raises(TypeError, match="casts the const away"):
        headrace.torch.op(template).operator(a, torch.zeros_like(a), threads=[1])
    assert a.item() == 0


def test_the_ops_go_by_the_declaration(device):
    jax = pytest.importorskip("jax")
    import headrace.jax

    with jax.default_device("cpu" if device.is_cpu else "gpu"):
        op = headrace.jax.op(hr.compile(COPY).get_kernel("copy"))
        a, b = op(jax.numpy.ones(4), jax.numpy.zeros(4), grid=1, block=4)
    assert a.tolist() == b.tolist() == [1] * 4
