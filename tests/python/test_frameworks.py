"""PyTorch, CuPy and Numba arrays, as they are."""

import gc

import ml_dtypes
import numpy as np
import pytest
import torch
from producers import floats

import headrace as hr
from headrace._torch import find_marks
from headrace.utils import args_viewable_as_strided_memory
from support import delay, eventually, kernels, settle

N = 1000


@pytest.fixture
def place(device):
    return "cpu" if device.is_cpu else "cuda"


@pytest.fixture
def cupy():
    import cupy

    return cupy


def test_the_main_job_with_pytorch(place):
    saxpy = kernels().saxpy
    x, y = torch.rand(N, device=place), torch.zeros(N, device=place)
    saxpy(2.0, x, y, N, threads=N)
    assert torch.equal(y, 2 * x)
    with pytest.raises(
        TypeError, match=r"^saxpy argument 2, `x`, is const float\*, got a float64 array$"
    ):
        saxpy(2.0, x.double(), y, N, threads=N)
    with pytest.raises(ValueError, match=r"saxpy argument 2,.* not C-contiguous"):
        saxpy(2.0, x[::2], y, N // 2, threads=N)


def test_a_tensor_that_requires_grad_passes_and_a_lazy_one_does_not(place):
    y = torch.zeros(4, device=place)
    kernels().saxpy(1, torch.nn.Parameter(torch.ones(4, device=place)), y, 4, threads=4)
    assert y.tolist() == [1] * 4
    numbers = torch.ones(1, dtype=torch.complex64, device=place)
    with pytest.raises(ValueError, match="resolve_conj"):
        hr.view(numbers.conj())
    with pytest.raises(ValueError, match=r"saxpy argument 2, `x`: .*resolve_neg"):
        kernels().saxpy(1, numbers.conj().imag, y, 1, threads=1)


def test_a_lazy_tensor_is_told_in_place_or_for_a_subclass_by_asking(place):
    class Special(torch.Tensor):
        pass

    assert find_marks(torch.Tensor)[2].bit_count() == 2
    assert find_marks(Special) == (0, 0, 0)
    for tensor in (torch.ones(2, device=place), torch.ones(2, device=place).as_subclass(Special)):
        assert hr.view(tensor).shape == (2,)
        with pytest.raises(ValueError, match="resolve_neg"):
            hr.view(tensor._neg_view())


@pytest.mark.parametrize(
    "make", [lambda: torch.empty(4, device="meta"), lambda: torch.eye(2).to_sparse()]
)
def test_a_tensor_without_plain_memory_is_refused(device, make):
    with pytest.raises((BufferError, RuntimeError, ValueError), match="fill argument 1") as refusal:
        kernels().fill(make(), 0, 0, threads=1)
    assert "frame #" not in str(refusal.value)


@pytest.mark.parametrize(
    "name", ["bool", "int16", "uint64", "bfloat16", "float8_e4m3fn", "complex64"]
)
def test_tensors_go_in_and_out_with_no_copy(place, name):
    tensor = torch.empty((3, 4), dtype=getattr(torch, name), device=place).t()[1:]
    view = hr.view(tensor)
    assert (view.ptr, view.shape, view.strides) == (tensor.data_ptr(), (3, 3), (1, 4))
    assert view.dtype == hr.empty(1, tensor.dtype).dtype == np.dtype(getattr(ml_dtypes, name, name))
    back = torch.from_dlpack(view)
    assert (back.data_ptr(), back.stride(), back.dtype) == (tensor.data_ptr(), (1, 4), tensor.dtype)


def test_pytorch_sees_our_pending_work(place, stream):
    y = floats([0] * N)
    torch.ones(1, device=place).sum()
    delay(stream)
    kernels().fill(y, 2, N, threads=N, stream=stream)
    assert torch.from_dlpack(y).sum() == 2 * N


class Torch:
    def __init__(self):
        self.stream, self.zeros = torch.cuda.Stream(), lambda: torch.zeros(N, device="cuda")
        self.handle, self.scope = self.stream.cuda_stream, lambda: torch.cuda.stream(self.stream)


class CuPy:
    def __init__(self):
        import cupy

        self.stream, self.zeros = (
            cupy.cuda.Stream(non_blocking=True),
            lambda: cupy.zeros(N, "float32"),
        )
        self.handle, self.scope = self.stream.ptr, lambda: self.stream


@args_viewable_as_strided_memory((0,))
def add_one(array, ones, work):
    view = array.view(work.handle)
    hr.launch(work, hr.LaunchConfig(threads=N), kernels().saxpy, 1, ones, view, N)
    view.producer_stream.wait(work)


@pytest.mark.gpu
@pytest.mark.parametrize("library", [Torch, CuPy])
@pytest.mark.parametrize("is_default", [False, True])
@pytest.mark.parametrize("how", ["their stream", "bare", "view"])
def test_ping_pong_needs_no_host_sync(device, stream, library, is_default, how):
    import contextlib

    library, ones = library(), floats([1] * N)
    theirs = hr.Stream.from_handle(0 if is_default else library.handle)
    with contextlib.nullcontext() if is_default else library.scope():
        x, expected = library.zeros(), 0
        for turn in range(200):
            if turn % 20 == 0:
                delay(theirs if turn % 40 else stream, 0.005)
            x *= -1
            x += turn
            if how == "view":
                add_one(x, ones, stream)
            else:
                kernels().saxpy(
                    1,
                    hr.view(ones, -1) if how == "bare" else ones.ptr,
                    x,
                    N,
                    threads=N,
                    stream=stream if how == "bare" else None,
                )
            expected = turn - expected + 1
        assert x.tolist() == [expected] * N


@pytest.mark.gpu
@pytest.mark.parametrize("library", [Torch, CuPy])
def test_a_librarys_stream_is_ours_to_use_and_its_array_tells_it(device, library):
    library = library()
    assert device.create_stream(library.stream).handle == library.handle
    with library.scope(), hr.view(library.zeros(), device.create_stream()) as view:
        borrowed = view.producer_stream
        assert borrowed.handle == library.handle
    with pytest.raises(ValueError, match="scope"):
        borrowed.sync()


@pytest.mark.gpu
def test_a_borrowed_stream_may_be_destroyed_with_our_work_pending(device):
    from cuda.bindings import driver

    pool, y = hr.DeviceMemoryResource(device, {}), floats([0] * N)
    for value in range(70):
        _, native = driver.cuStreamCreate(1)
        borrowed = hr.Stream.from_handle(int(native))
        x = hr.empty(N, "float32", stream=borrowed, resource=pool)
        delay(borrowed, 0.001)
        kernels().fill(x, value, N, threads=N)
        kernels().copy(y, x, N, threads=N, stream=borrowed)
        driver.cuStreamDestroy(native)
        del x, borrowed
        assert (y.numpy() == value).all()
    settle(device)
    assert pool.attributes.used_mem_current == 0


@pytest.mark.gpu
def test_cupy_arrays_go_in_and_out(device, stream, cupy):
    x = cupy.arange(12, dtype="float32").reshape(3, 4)[::-1, 1:]
    assert (hr.view(x).numpy() == x.get()).all()
    ours = hr.empty(x.shape, "float32")
    ours.copy_from(x)
    assert (ours.numpy() == x.get()).all()
    with pytest.raises(ValueError, match="not C-contiguous"):
        kernels().fill(x, 0, 1, threads=1)
    with pytest.raises(TypeError, match="got a float64 array"):
        kernels().fill(cupy.zeros(1), 0, 1, threads=1)
    assert hr.view(cupy.zeros(4, ml_dtypes.bfloat16)).dtype == ml_dtypes.bfloat16
    for consume in (cupy.asarray, cupy.from_dlpack):
        y = floats([0] * N)
        delay(stream)
        kernels().fill(y, 2, N, threads=N, stream=stream)
        theirs = consume(y)
        assert (theirs.data.ptr, theirs.get().sum()) == (y.ptr, 2 * N)


@pytest.mark.gpu
def test_numba_arrays_pass(device, monkeypatch):
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)  # numba-cuda needs it
    from numba import cuda

    for theirs in (0, cuda.stream()):
        x = cuda.to_device(np.ones(N, np.float32), stream=theirs)
        kernels().saxpy(2, x, x, N, threads=N)
        assert (x.copy_to_host() == 3).all()


@pytest.mark.gpu
def test_a_pinned_tensor_is_used_in_place(device, stream):
    y = torch.zeros(N).pin_memory()
    kernels().fill(y, 1, N, threads=N, stream=stream)
    stream.sync()
    assert y.sum() == N


@pytest.mark.gpu
def test_pytorchs_graph_captures_our_launches_and_keeps_what_they_use(device, stream):
    pool, graph = hr.DeviceMemoryResource(device, {}), torch.cuda.CUDAGraph()
    ones, y = hr.empty(N, "float32", resource=pool), torch.zeros(N, device="cuda")
    kernels().fill(ones, 1, N, threads=N)
    doomed = [
        hr.empty(N, "float32"),
        hr.ManagedMemoryResource().allocate(8),
        device.create_stream(),
    ]
    settle(device)
    with torch.cuda.graph(graph):
        y *= 2
        source = "__global__ void add(float *y, const float *x) { y[blockIdx.x] += x[blockIdx.x]; }"
        add = hr.compile(source).get_kernel("add")
        add(y, ones, grid=N, block=1)
        add(y, ones, grid=N, block=1, stream=stream)
        with pytest.raises(RuntimeError, match="cannot be captured"):
            hr.view(y).numpy()
        doomed.append(hr.PinnedMemoryResource({}).allocate(8))
        del doomed, add, ones
        gc.collect()
    assert pool.attributes.used_mem_current > 0
    for _ in range(3):
        graph.replay()
    assert y.tolist() == [14] * N
    del graph
    assert eventually(lambda: settle(device) or pool.attributes.used_mem_current == 0)


def test_autograd_hears_of_a_write(place):
    w, x = torch.ones(4, device=place, requires_grad=True), torch.ones(4, device=place)
    loss = (w * x).sum()
    kernels().fill(x[1:], 2, 3, threads=3)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_tensor_that_requires_grad_is_written_only_with_grad_mode_off(place):
    w = torch.ones(4, device=place, requires_grad=True)
    with pytest.raises((ValueError, RuntimeError), match=r"(?s)`y`.*autograd\.Function.*no_grad"):
        kernels().fill(w, 2, 4, threads=4)
    assert w.tolist() == [1] * 4
    with torch.no_grad():
        kernels().fill(w, 2, 4, threads=4)
    with torch.inference_mode():
        y = torch.zeros(4, device=place)
        kernels().copy(y, w, 4, threads=4)
    assert y.tolist() == [2] * 4


def test_a_view_keeps_a_tensors_storage(place):
    weight = torch.full((4,), 7.0, device=place)
    view = hr.view(weight)
    weight.data = weight.data + 1
    others = [torch.full((4,), 99.0, device=place) for _ in range(20)]
    assert (view.numpy()[0], others[0][0]) == (7, 99)


def test_a_slice_of_a_tensor_with_no_storage_is_refused(place):
    x = torch.ones(64, device=place)
    part = x[8:]
    x.untyped_storage().resize_(0)
    with pytest.raises((ValueError, BufferError), match=r"storage|memory"):
        kernels().fill(part, 1, 4, threads=4)
