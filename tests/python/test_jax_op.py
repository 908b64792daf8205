"""Kernels under JAX's transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.buffer_callback import buffer_callback

import headrace as hr
import headrace.jax
from support import cached_per_device, run_python

SOURCE = r"""
#include <cuda/std/mdspan>
#define EACH int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n)
template <class T> __global__ void axpy(T a, const T *x, T *y, int n) { EACH y[i] += a * x[i]; }
struct Shift { float by; };
__global__ void two(const float *x, float *a, int *b, const float *none, Shift s, int2 v, int n) {
    EACH a[i] = x[i] + s.by, b[i] = v.y + !none;
}
using Columns = cuda::std::mdspan<float, cuda::std::dextents<int, 2>, cuda::std::layout_left>;
__global__ void corner(Columns m) { m(0, 1) += 100; }
"""
code = cached_per_device(lambda: hr.compile(SOURCE))


def op(name, **options):
    return headrace.jax.op(code().get_kernel(name), **options)


@pytest.fixture(autouse=True)
def place(device):
    with jax.default_device(jax.devices("cpu" if device.is_cpu else "gpu")[0]):
        yield


def axpy(x, y):
    return op("axpy")(2, x, y, x.size, threads=x.size)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("transform", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_a_written_array_comes_back_and_the_input_is_unchanged(device, transform, dtype):
    x, y = jnp.arange(5, dtype=dtype), jnp.ones(5, dtype)
    assert transform(axpy)(x, y).tolist() == [1, 3, 5, 7, 9]
    assert transform(lambda x: axpy(x, x))(x).tolist() == [0, 3, 6, 9, 12]
    assert (x.tolist(), y.tolist()) == ([0, 1, 2, 3, 4], [1] * 5)


@pytest.mark.parametrize("zero", [True, False])
def test_shapes_stand_for_results_and_any_value_passes(device, zero):
    shapes = jax.ShapeDtypeStruct((4,), "float32"), jax.ShapeDtypeStruct((4,), "int32")
    shift = np.array((0.5,), [("by", "f4")])[()]
    call = jax.jit(lambda x: op("two", zero=zero)(x, *shapes, None, shift, (0, 6), n=3, threads=3))
    a, b = call(jnp.ones(4))
    assert (a[:3].tolist(), b[:3].tolist()) == ([1.5] * 3, [7] * 3)
    assert not zero or (a[3], b[3]) == (0, 0)


def test_a_layout_is_the_signatures(device):
    result = jax.jit(lambda m: op("corner")(m, grid=1, block=1))(jnp.arange(6.0).reshape(2, 3))
    assert result.tolist() == [[0, 101, 2], [3, 4, 5]]


def test_vmap_scan_gradients_and_donation(device):
    x, y = jnp.arange(6.0).reshape(3, 2), jnp.ones(2)
    assert jnp.array_equal(jax.vmap(axpy, (0, None))(x, y), 2 * x + 1)
    total, _ = jax.lax.scan(lambda total, row: (axpy(row, total), None), y, x)
    assert total.tolist() == [13, 19]
    triple = jax.custom_vjp(lambda x: axpy(x, x))
    triple.defvjp(lambda x: (axpy(x, x), None), lambda _, g: (axpy(g, g),))
    assert jax.jit(jax.grad(lambda x: triple(x).sum()))(y).tolist() == [3, 3]
    assert jax.jit(axpy, donate_argnums=1)(x[1], y).tolist() == [5, 7] and y.is_deleted()


def test_shard_map_runs_it_on_each_shard(device):
    script = f"""
        import jax, jax.numpy as jnp, headrace.jax
        from jax.sharding import PartitionSpec as P
        axpy = headrace.jax.op(headrace.compile({SOURCE!r}).get_kernel("axpy"))
        def part(x, shared):
            fresh = axpy(1, x, jax.ShapeDtypeStruct(x.shape, x.dtype), len(x), threads=len(x))
            return axpy(2, fresh, shared, len(x), threads=len(x))
        mesh = jax.sharding.Mesh(jax.devices()[:2], ("i",))
        whole = jax.jit(jax.shard_map(part, mesh=mesh, in_specs=(P("i"), P()), out_specs=P("i")))
        print(whole(jnp.arange(4.0), jnp.ones(4 // mesh.size)).tolist())
    """
    flags = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"} if device.is_cpu else {}
    assert run_python(script, device, **flags) == "[1.0, 3.0, 5.0, 7.0]\n"


@pytest.mark.gpu
def test_command_buffers_replay_it(device):
    options = {"xla_gpu_graph_min_graph_size": 1, "xla_gpu_enable_command_buffer": "CUSTOM_CALL"}
    step = jax.jit(lambda x, y: axpy(x, axpy(x, y)), compiler_options=options)
    for value in range(4):
        assert step(jnp.full(8, float(value)), jnp.ones(8)).tolist() == [4 * value + 1] * 8


def test_a_wrong_call_raises_while_tracing(device):
    x = jnp.ones(4)
    with pytest.raises(TypeError, match=r"argument 3, `y`, is float\*, got an int32 array"):
        jax.eval_shape(axpy, x, x.astype("int32"))
    with pytest.raises(TypeError, match=r"`a`.* traced value.* const pointer"):
        jax.eval_shape(lambda a: op("axpy")(a, x, x, 4, threads=4), 2.0)
    with pytest.raises(ValueError, match="block"):
        jax.eval_shape(lambda: op("axpy")(1, x, x, 4, grid=1, block=5000))
    with pytest.raises(TypeError, match=r"jax\.jit.*headrace\.jax\.op"):
        jax.eval_shape(lambda x: code().get_kernel("axpy")(1, x, x, 4, threads=4), x)


@pytest.mark.cpu
def test_a_fault_on_the_cpu_device_is_xlas_error(device):
    x = jnp.ones(4)
    with pytest.raises(Exception, match="out-of-bounds"):
        op("axpy")(1, x, x, 5, threads=5).block_until_ready()
    assert axpy(x, x).tolist() == [3] * 4


def test_a_callbacks_output_is_writable_and_its_input_is_not(device):
    kernel, refusals = code().get_kernel("axpy"), []
    x = jnp.ones(4)
    kernel(0, x, hr.zeros(4, "float32"), 4, threads=4)

    def callback(context, y, x):
        stream = None if device.is_cpu else hr.Stream.from_handle(context.stream)
        hr.view(y, stream).fill(1, stream=stream)
        kernel(2, x, y, 4, threads=4, stream=stream)
        with pytest.raises(ValueError, match="read-only") as caught:
            kernel(2, y, x, 4, threads=4, stream=stream)
        refusals.append(caught.type)

    result = jax.jit(buffer_callback(callback, jax.ShapeDtypeStruct((4,), "float32")))(x)
    assert result.tolist() == [3] * 4 and refusals
