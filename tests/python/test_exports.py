"""An export waits for pending work, and keeps the memory alive by itself."""

import ctypes
import gc
import hashlib

import numpy as np
import pytest
from producers import USED_NAME, Versioned, capsule_pointer, contents, floats, rename_capsule

import headrace as hr
from support import delay, kernels, run_python, stalled


def test_a_consumer_sees_pending_work_from_any_stream(device, stream):
    x, y, consumer = floats([0] * 8), floats([0] * 8), device.create_stream()
    delay(stream)
    kernels().fill(x, 5, 8, threads=8, stream=stream)
    capsule = x.__dlpack__(stream=None if device.is_cpu else consumer.handle)
    kernels().copy(y, hr.view(capsule, -1), 8, threads=8, stream=consumer)
    assert (y.numpy() == 5).all()


def test_a_stream_of_minus_one_does_not_wait(device, stream):
    x = floats([0])
    with stalled(stream):
        kernels().fill(x, 5, 1, threads=1, stream=stream)
        x.__dlpack__(stream=-1)
        assert not stream.is_done
    with pytest.raises(ValueError, match="not 0"):
        x.__dlpack__(stream=0)


@pytest.mark.parametrize(
    "resource", [hr.PinnedMemoryResource, hr.LegacyPinnedMemoryResource, hr.ManagedMemoryResource]
)
@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, memoryview])
def test_the_host_sees_a_kernels_writes_in_place(stream, resource, export):
    y = hr.empty(8, "float32", resource=resource())
    delay(stream, 0.01)
    kernels().fill(y, 5, 8, threads=8, stream=stream)
    host = np.asarray(export(y))
    assert host.ctypes.data == y.ptr
    assert (host == 5).all()


def test_the_host_cannot_see_device_memory(device):
    with pytest.raises(BufferError, match="cannot see device memory"):
        memoryview(device.allocate(8))
    with pytest.raises(TypeError, match="cannot see device memory"):
        np.asarray(floats([1]))


@pytest.mark.cpu
def test_the_cpu_devices_memory_exports_to_numpy(device):
    x = floats([1, 2])
    assert np.from_dlpack(x).ctypes.data == x.ptr
    assert not hasattr(x, "__cuda_array_interface__")


@pytest.mark.gpu
def test_each_kind_of_memory_has_its_label(device):
    resources = device.memory_resource, hr.PinnedMemoryResource(), hr.ManagedMemoryResource()
    assert [each.allocate(4).__dlpack_device__() for each in resources] == [(2, 0), (3, 0), (13, 0)]
    with pytest.raises(BufferError, match="only to the CPU"):
        floats([1]).__dlpack__(dl_device=(2, 7))


def test_an_export_outlives_close(device):
    resource = hr.PinnedMemoryResource({})
    buffer = resource.allocate(16)
    seen, exported = memoryview(buffer), np.from_dlpack(buffer)
    seen[0] = 7
    buffer.close()
    gc.collect()
    assert resource.attributes.used_mem_current > 0
    assert exported[0] == 7
    del seen, exported
    assert resource.attributes.used_mem_current == 0


def test_a_capsule_that_no_one_takes_lets_go(device):
    resource = hr.PinnedMemoryResource({})
    for version in (None, (1, 0)):
        resource.allocate(16).__dlpack__(max_version=version)
    assert resource.attributes.used_mem_current == 0


def test_the_buffer_protocol_refuses_what_it_cannot_describe():
    view = hr.view(np.zeros((4, 4), np.float32))
    assert memoryview(view.T).strides == (4, 16)
    with pytest.raises(BufferError, match="not contiguous"):
        hashlib.sha256(view.T)
    with pytest.raises(BufferError, match="cannot name this dtype"):
        memoryview(view.view(dtype="bfloat16"))
    assert np.asarray(view.view(dtype="bfloat16")).ctypes.data == view.ptr


def test_the_exchange_api_carries_views_both_ways(device):
    table = capsule_pointer(hr.StridedMemoryView.__dlpack_c_exchange_api__, b"dlpack_exchange_api")
    functions = (ctypes.c_void_p * 7).from_address(table)
    export = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(functions[3])
    adopt = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(functions[4])
    x, managed, back = floats([[1, 2], [3, 4]]).T, ctypes.c_void_p(), ctypes.py_object()
    assert export(x, ctypes.byref(managed)) == 0
    assert Versioned.from_address(managed.value).tensor.strides[:2] == [1, 2]
    assert adopt(managed, ctypes.byref(back)) == 0
    assert back.value.numpy().tolist() == [[1, 3], [2, 4]]
    ctypes.pythonapi.Py_DecRef(back)


def test_our_deleter_runs_on_a_bare_thread(device):
    resource, libc, thread = hr.PinnedMemoryResource({}), ctypes.CDLL(None), ctypes.c_ulong()
    capsule = resource.allocate(16).__dlpack__(max_version=(1, 0))
    managed = contents(capsule)
    rename_capsule(capsule, USED_NAME)
    assert (
        libc.pthread_create(ctypes.byref(thread), None, managed.deleter, ctypes.byref(managed)) == 0
    )
    libc.pthread_join(thread, None)
    assert resource.attributes.used_mem_current == 0


def test_our_deleter_runs_after_python_has_finalised(device):
    script = f"""
        import ctypes, sys, numpy as np, headrace as hr
        sys.path.append({__file__.rpartition("/")[0]!r})
        from producers import *
        for source in (np.zeros(4), floats([1])):
            capsule = hr.view(source).__dlpack__(max_version=(1, 0))
            managed = contents(capsule)
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(capsule))
            getattr(ctypes.CDLL(None), "__cxa_atexit")(managed.deleter, ctypes.byref(managed), None)
        print("registered")
    """
    assert run_python(script, device) == "registered\n"
