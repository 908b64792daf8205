"""Nothing that queued work uses is freed, reused or unloaded before that work ends."""

import gc
import random
import threading
import time
import weakref

import numpy as np
import pytest
from producers import floats

import headrace as hr
from support import delay, eventually, kernels, settle, stalled

N = 1 << 14


def scribble(resource, stream):
    """Allocates and overwrites whatever memory has come free."""
    for buffer in [resource.allocate(4 * N, stream=stream) for _ in range(4)]:
        buffer.fill(np.float32(-1), stream=stream)


@pytest.mark.parametrize("kind", ["device", "pinned", "managed"])
@pytest.mark.parametrize("reader", ["own", "closed", "per-thread"])
def test_a_buffer_dropped_while_another_stream_reads_it_is_not_reused(device, stream, kind, reader):
    resource = {
        "device": lambda: hr.DeviceMemoryResource(device, {}),
        "pinned": hr.PinnedMemoryResource,
        "managed": hr.ManagedMemoryResource,
    }[kind]()
    slow = hr.PER_THREAD_DEFAULT_STREAM if reader == "per-thread" else device.create_stream()
    x, y = (
        hr.empty(N, "float32", stream=stream, resource=resource),
        hr.empty(N, "float32", stream=stream),
    )
    kernels().fill(x, 3, N, threads=N, stream=stream)
    slow.wait(stream)
    delay(slow)
    kernels().copy(y, x, N, threads=N, stream=slow)
    if reader == "closed":
        slow.close()
    del x
    scribble(resource, stream)
    assert (y.numpy() == 3).all()


def test_dropping_a_buffer_holds_up_no_stream(device, stream):
    other, x = device.create_stream(), hr.empty(N, "float32", stream=stream)
    with stalled(other):
        kernels().fill(x, 1, N, threads=N, stream=other)
        del x
        stream.sync()
        assert not other.is_done


def test_another_stream_waits_for_an_allocation_that_reuses_busy_memory(device, stream):
    pool, other = hr.DeviceMemoryResource(device, {}), device.create_stream()
    old = hr.empty(N, "float32", stream=stream, resource=pool)
    delay(stream)
    kernels().fill(old, -1, N, threads=N, stream=stream)
    del old
    new = hr.empty(N, "float32", stream=stream, resource=pool)
    kernels().fill(new, 1, N, threads=N, stream=other)
    device.sync()
    assert (new.numpy() == 1).all()


@pytest.mark.parametrize("how", ["record_use", "close"])
def test_a_use_that_we_cannot_see_can_be_declared(device, stream, how):
    pool, slow = hr.DeviceMemoryResource(device, {}), device.create_stream()
    x, y = pool.allocate(4 * N, stream=stream), hr.empty(N, "float32")
    x.fill(np.float32(3), stream=stream)
    slow.wait(stream)
    delay(slow)
    kernels().copy(y, x.handle, N, threads=N, stream=slow)
    getattr(x, how)(slow)
    del x
    scribble(pool, stream)
    assert (y.numpy() == 3).all()


def test_a_module_outlives_its_last_reference_until_its_kernel_has_run(device, stream):
    y = floats([0])
    kernel = hr.compile(
        "__device__ float v = 8; __global__ void k(float *y) { *y = v++; }"
    ).get_kernel("k")
    delay(stream)
    kernel(y, grid=1, block=1, stream=stream)
    del kernel
    gc.collect()
    assert y.numpy() == [8]


def test_a_buffer_outlives_its_resource_and_its_stream(device):
    stream, pool = device.create_stream(), hr.DeviceMemoryResource(device, {})
    x = hr.empty(N, "float32", stream=stream, resource=pool)
    stream.close()
    pool.close()
    kernels().fill(x, 2, N, threads=N)
    assert (x.numpy() == 2).all()
    with pytest.raises(ValueError, match="closed"):
        pool.allocate(1)


def test_a_buffer_its_resource_and_its_stream_are_collected_from_a_cycle(device):
    pool = hr.DeviceMemoryResource(device, {})
    pool.stream = device.create_stream()
    pool.buffer = pool.allocate(4 * N, stream=pool.stream)
    pool.view = hr.StridedMemoryView.from_buffer(pool.buffer, N, dtype="float32")
    delay(pool.stream, 0.01)
    kernels().fill(pool.view, 1, N, threads=N)
    gone = weakref.ref(pool)
    del pool
    gc.collect()
    assert gone() is None


def test_the_last_reference_drops_on_a_thread_with_no_context(device, stream):
    pool = hr.DeviceMemoryResource(device, {})
    things = [
        pool.allocate(N, stream=stream),
        device.create_stream(),
        stream.record(),
        hr.ManagedMemoryResource().allocate(8),
    ]
    thread = threading.Thread(target=things.clear)
    thread.start()
    thread.join()
    settle(device)
    assert pool.attributes.used_mem_current == 0


def test_a_viewed_array_is_held_until_work_on_it_is_done_and_no_longer(device, stream):
    host = np.asarray(hr.empty(N, "float32", resource=hr.PinnedMemoryResource()))
    held = weakref.ref(host)
    with stalled(stream):
        kernels().fill(hr.view(host, stream), 1, N, threads=N, stream=stream)
        del host
        gc.collect()
        assert held() is not None
    assert eventually(lambda: held() is None)


def test_threads_share_and_drop_buffers_across_streams(device):
    pool, kernel, failures = hr.DeviceMemoryResource(device, {}), kernels(), []
    streams = [device.create_stream() for _ in range(4)]

    def work(seed):
        choose = random.Random(seed).choice
        for value in range(100):
            writer, reader = choose(streams), choose(streams)
            x, y = (
                hr.empty(256, "float32", stream=choose(streams), resource=pool) for _ in range(2)
            )
            kernel.fill(x, value, 256, threads=256, stream=writer)
            reader.wait(writer)
            kernel.copy(y, x, 256, threads=256, stream=reader)
            del x
            if not (y.numpy() == value).all():
                failures.append((seed, value))

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    settle(device)
    assert (failures, pool.attributes.used_mem_current) == ([], 0)


def test_a_loop_that_drops_and_allocates_stays_in_stream_order(device, stream):
    other, seen = device.create_stream(), hr.empty((2, N), "float32")
    kernels()
    before = device.memory_resource.attributes.used_mem_current
    for value, writer in enumerate((stream, other)):
        x = hr.empty(N, "float32", stream=stream)
        kernels().fill(x, value, N, threads=N, stream=writer)
        delay(writer, 0.03 - 0.03 * value)
        kernels().copy(seen[value], x, N, threads=N, stream=writer)
        del x
    assert (seen.numpy() == [[0], [1]]).all()
    device.sync()
    device.memory_resource.trim()
    assert device.memory_resource.attributes.used_mem_current <= before


@pytest.mark.parametrize("kind", ["managed", "pinned", "registered"])
def test_a_free_that_the_driver_would_block_on_holds_up_no_launch(device, stream, kind):
    # An earlier test's free must not find the device idle just before the stall.
    settle(device)
    hr.ManagedMemoryResource().trim()
    y, other = floats([0]), device.create_stream()
    if kind == "registered":
        buffer = hr.register(np.zeros(N))
    else:
        buffer = (hr.ManagedMemoryResource if kind == "managed" else hr.PinnedMemoryResource)(
            {}
        ).allocate(64)
    with stalled(stream):
        del buffer
        time.sleep(0.02)
        kernels().fill(y, 1, 1, threads=1, stream=other)
        other.sync()
        assert not stream.is_done
