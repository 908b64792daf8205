"""Buffers and events that processes share."""

import asyncio
import contextlib
import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import headrace as hr
from support import delay, kernels, stalled

N = 1000
SHARED = {"ipc_enabled": True}
KEPT = []  # by the other process


@contextlib.contextmanager
def another_process(device):
    """Gives a function that runs a function there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADRACE_DEVICE", "cpu" if device.is_cpu else "cuda")
        patch.delenv("CUDA_DEVICE_MAX_CONNECTIONS")
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        pool.submit(int).result()
    with pool:
        yield lambda function, *args: pool.submit(function, *args).result()


@pytest.fixture(scope="module")
def processes():
    with contextlib.ExitStack() as stack:
        started = {}
        yield (
            lambda device: (
                started.get(device)
                or started.setdefault(device, stack.enter_context(another_process(device)))
            )
        )


@pytest.fixture
def elsewhere(processes, device):
    return processes(device)


def floats(buffer):
    return hr.StridedMemoryView.from_buffer(buffer, buffer.size // 4, dtype="float32")


def shared_ramp(stream):
    buffer = hr.DeviceMemoryResource(stream.device, SHARED).allocate(4 * N, stream=stream)
    floats(buffer).copy_from(np.arange(N, dtype=np.float32), stream=stream)
    return buffer


def read_then_fill(buffer, value):
    seen = floats(buffer).numpy().tolist()
    kernels().fill(buffer, value, buffer.size // 4, threads=N)
    hr.Device().sync()
    return seen, buffer.is_mapped, buffer.memory_resource.is_mapped


def test_a_pickled_slice_is_shared_with_its_offset_once_its_work_is_done(stream, elsewhere):
    buffer = shared_ramp(stream)
    delay(stream, 0.3)
    kernels().fill(buffer[40:44], 0.5, 1, threads=1, stream=stream)
    assert elsewhere(read_then_fill, buffer[40:52], -1) == ([0.5, 11, 12], True, True)
    assert floats(buffer).numpy()[9:14].tolist() == [9, -1, -1, -1, 13]
    assert not buffer.is_mapped


def import_on_many_threads(handle, descriptor):
    device = hr.Device()
    resource = hr.DeviceMemoryResource.from_allocation_handle(device, handle)
    assert resource.register(handle.uuid) is hr.DeviceMemoryResource.from_registry(handle.uuid)
    with pytest.raises(TypeError, match="mapped resource cannot allocate"):
        resource.allocate(4)

    def import_one(_):
        return hr.Buffer.from_ipc_descriptor(resource, descriptor, stream=device.default_stream)

    with ThreadPoolExecutor(8) as pool:
        held = list(pool.map(import_one, range(16)))
        addresses = {each.handle for each in held}
        held.clear()
        lasts = set(pool.map(lambda _: floats(import_one(_)).numpy()[-1], range(64)))
    return len(addresses), lasts


def test_threads_import_one_descriptor(stream, elsewhere):
    buffer = shared_ramp(stream)
    handle = buffer.memory_resource.allocation_handle
    assert elsewhere(import_on_many_threads, handle, buffer.ipc_descriptor) == (1, {N - 1})


def pass_on(buffer):
    return buffer[8:].ipc_descriptor


def test_a_descriptor_that_comes_home_is_the_original(stream, elsewhere):
    buffer = shared_ramp(stream)
    back = hr.Buffer.from_ipc_descriptor(None, elsewhere(pass_on, buffer[4:16]))
    assert (back.handle, back.size, back.is_mapped) == (buffer.handle + 12, 4, False)
    assert pickle.loads(pickle.dumps(buffer)).memory_resource is buffer.memory_resource


def size_of(buffer):
    return buffer.size


def test_an_empty_buffer_is_shared(device, elsewhere):
    assert elsewhere(size_of, hr.DeviceMemoryResource(device, SHARED).allocate(0)) == 0


def double_after(descriptor, ready, done):
    buffer, stream = hr.Buffer.from_ipc_descriptor(None, descriptor), hr.Device().create_stream()
    KEPT[:] = buffer, ready, done
    was_done = ready.is_done
    stream.wait(ready)
    delay(stream)
    kernels().saxpy(1, buffer, buffer, N, threads=N, stream=stream)
    stream.record(done)
    return was_done


def warm_up():
    kernels()


def let_go():
    hr.Device().sync()
    KEPT.clear()


@pytest.mark.parametrize("way", ["stream", "sync", "await"])
def test_events_order_work_in_both_directions(device, stream, elsewhere, way):
    buffer, ready, done = shared_ramp(stream), *(device.create_event(SHARED) for _ in range(2))
    other, result = device.create_stream(), np.zeros(N, np.float32)
    elsewhere(warm_up)
    with stalled(stream):
        kernels().fill(buffer, 21, N, threads=N, stream=stream)
        stream.record(ready)
        assert not elsewhere(double_after, buffer.ipc_descriptor, ready, done)
        assert not done.is_done

    async def await_it():
        assert await done.async_done() is done

    {
        "stream": lambda: other.wait(done),
        "sync": done.sync,
        "await": lambda: asyncio.run(await_it()),
    }[way]()
    floats(buffer).copy_to(result, stream=other)
    assert set(result) == {42}
    elsewhere(let_go)


def import_buffer(descriptor):
    hr.Buffer.from_ipc_descriptor(None, descriptor)


def test_a_buffer_that_has_been_freed_cannot_be_imported(stream, elsewhere):
    buffer = shared_ramp(stream)
    resource, descriptor = buffer.memory_resource, buffer.ipc_descriptor
    neighbour = resource.allocate(4 * N)
    buffer.close()
    resource.trim()
    successor = resource.allocate(4 * N)
    assert resource.attributes.used_mem_current == neighbour.size + successor.size
    with pytest.raises(RuntimeError, match="has released it"):
        import_buffer(descriptor)
    with pytest.raises(RuntimeError, match="keep what it shares"):
        elsewhere(import_buffer, descriptor)


def record_and_hang(event):
    stream = hr.Device().create_stream()
    delay(stream, 10)
    stream.record(event)
    os.environ["HEADRACE_EXIT_TIMEOUT"] = "0"


def record_after_a_fault(event):
    stream = hr.Device().create_stream()
    kernels().fill(hr.empty(1, "float32"), 0, N, threads=N, stream=stream)
    stream.record(event)
    with pytest.raises(hr.DeviceError):
        stream.sync()


@pytest.mark.cpu
def test_a_fault_or_an_exit_before_a_record_reaches_the_waiter(device):
    event = device.create_event(SHARED)
    with another_process(device) as run:
        run(record_after_a_fault, event)
        with pytest.raises(hr.DeviceError, match="work before a shared event's record failed"):
            event.sync()
        run(record_and_hang, event)
    with pytest.raises(hr.DeviceError, match="ended before its work did"):
        event.sync()


def test_bad_descriptors_are_refused(device, stream):
    buffer, event = shared_ramp(stream), device.create_event(SHARED)
    whole = bytes(buffer.ipc_descriptor)
    assert buffer.ipc_descriptor.size == 4 * N
    assert hr.Event.from_ipc_descriptor(event.ipc_descriptor).handle == event.handle
    for at in range(len(whole)):
        with pytest.raises(ValueError, match=f"192 bytes, not {at}"):
            import_buffer(whole[:at])
        with pytest.raises((ValueError, NotImplementedError), match=r"damaged|another release"):
            import_buffer(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    with pytest.raises(TypeError, match="of an event, not of a buffer"):
        import_buffer(event.ipc_descriptor)
    with pytest.raises(TypeError, match="of a buffer, not of an event"):
        hr.Event.from_ipc_descriptor(whole)
    with pytest.raises(TypeError, match="not int"):
        import_buffer(192)


def test_what_was_not_made_to_be_shared_says_so(device):
    for unshared in device.allocate(4), device.create_event(), device.memory_resource:
        with pytest.raises(RuntimeError, match="ipc_enabled"):
            pickle.dumps(unshared)
    with pytest.raises(ValueError, match="cannot be timed"):
        device.create_event(SHARED | {"timing_enabled": True})


def test_a_graph_refuses_a_shared_event_and_its_capture_goes_on(device):
    event = device.create_event(SHARED)
    with device.create_graph_builder() as builder:
        for use in builder.stream.record, builder.stream.wait, builder.graph_definition.record:
            with pytest.raises(RuntimeError, match="cannot hold an event that processes share"):
                use(event)
    builder.complete().launch()
