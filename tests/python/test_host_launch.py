import ctypes
import gc
import time
import weakref

import numpy as np
import pytest

import headrace as hr
from support import delay, eventually, kernels, run_python, settle, stalled

HostFunction = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def fail():
    raise KeyError("from the callback")


def test_a_callback_runs_between_its_neighbours(stream):
    value = hr.empty(1, "float32", resource=hr.PinnedMemoryResource())
    host, seen = np.asarray(value), []

    def read_then_write():
        seen.append(host[0])
        time.sleep(0.02)
        host[0] = 5

    delay(stream)
    kernels().fill(value, 3, 1, threads=1, stream=stream)
    hr.host_launch(stream, read_then_write)
    kernels().saxpy(1, value, value, 1, threads=1, stream=stream)
    stream.sync()
    assert (seen, host[0]) == ([3], 10)


def test_a_callback_lives_until_it_has_run(stream):
    def callback():
        ran.append(True)

    ran, alive = [], weakref.ref(callback)
    with stalled(stream):
        hr.host_launch(stream, callback)
        del callback
        assert alive() is not None
    assert eventually(lambda: alive() is None)
    assert ran == [True]


@pytest.mark.parametrize("waited", ["stream", "event", "device", "follower"])
def test_an_exception_reaches_the_next_sync_once(device, stream, waited):
    ran, follower = [], device.create_stream()
    hr.host_launch(stream, fail)
    hr.host_launch(stream, lambda: ran.append(True))
    follower.wait(stream)
    target = {"stream": stream, "event": stream.record(), "device": device, "follower": follower}
    with pytest.raises(KeyError, match="from the callback") as caught:
        target[waited].sync()
    assert caught.traceback[-1].name == "fail"
    assert ran == [True]
    stream.sync()


def test_an_unrelated_stream_does_not_hear_of_an_exception(device, stream):
    hr.host_launch(stream, fail)
    assert eventually(lambda: stream.is_done)
    device.create_stream().sync()
    with pytest.raises(KeyError):
        stream.sync()


def test_a_callback_cannot_use_the_device(stream):
    hr.host_launch(stream, stream.sync)
    with pytest.raises(RuntimeError, match="host function"):
        stream.sync()


def test_what_a_callback_drops_is_freed_afterwards(device, stream):
    settle(device)
    pool = hr.DeviceMemoryResource(device, hr.DeviceMemoryResourceOptions())
    things = [pool.allocate(1 << 20, stream=stream), device.create_stream(), stream.record()]
    things.append([things.copy()])
    things[-1].append(things[-1])
    hr.host_launch(stream, lambda: (things.clear(), gc.collect()))
    stream.sync()
    assert things == []
    assert eventually(lambda: stream.sync() or pool.attributes.used_mem_current == 0)


def test_no_collection_starts_by_itself_in_a_callback(stream):
    seen = []
    hr.host_launch(stream, lambda: seen.append(gc.isenabled()))
    stream.sync()
    assert (seen, gc.isenabled()) == ([False], True)


def test_a_c_function_gets_an_address_or_a_copy_of_bytes(stream):
    seen, content = [], bytearray(b"before")
    with stalled(stream):
        hr.host_launch(stream, HostFunction(seen.append))
        hr.host_launch(stream, HostFunction(seen.append), user_data=1234)
        read = HostFunction(lambda address: seen.append(ctypes.string_at(address, 6)))
        hr.host_launch(stream, read, user_data=content)
        content[:] = b"after!"
        del read
    stream.sync()
    assert seen == [None, 1234, b"before"]


@pytest.mark.parametrize(
    ("fn", "user_data", "error", "words"),
    [
        (3, None, TypeError, "callable"),
        (print, b"x", ValueError, "only for a ctypes function"),
        (ctypes.CFUNCTYPE(ctypes.c_int)(int), None, TypeError, "CUhostFn"),
        (HostFunction(), None, ValueError, "null"),
        (HostFunction(print), "text", TypeError, "bytes-like"),
        (HostFunction(print), -1, OverflowError, "no address"),
    ],
)
def test_a_wrong_function_is_refused(stream, fn, user_data, error, words):
    with pytest.raises(error, match=words):
        hr.host_launch(stream, fn, user_data=user_data)


def test_a_stream_must_be_given():
    with pytest.raises(TypeError, match="stream"):
        hr.host_launch(None, print)


def test_callbacks_that_are_pending_at_exit_run(device):
    script = """
        import time, headrace as hr
        stream = hr.Device().create_stream()
        for i in range(20):
            hr.host_launch(stream, lambda i=i: (time.sleep(0.01), print(i)))
    """
    assert run_python(script, device).split() == [str(i) for i in range(20)]


def test_an_exception_that_no_one_heard_of_is_printed_at_exit(device):
    script = """
        import sys, headrace as hr
        sys.stderr = sys.stdout
        stream = hr.Device().create_stream()
        hr.host_launch(stream, lambda: 1 / 0)
        while not stream.is_done:
            pass
    """
    assert "ZeroDivisionError" in run_python(script, device)


@pytest.mark.no_memcheck("its kernel faults on purpose")
def test_after_a_fault_a_callback_is_skipped_and_let_go(device):
    script = """
        import functools, weakref, headrace as hr, support
        trap = hr.compile("__global__ void trap() { __trap(); }").get_kernel("trap")
        stream = hr.Device().create_stream()
        callback = functools.partial(print, "ran")
        alive = weakref.ref(callback)
        with support.stalled(stream):
            trap(threads=1, stream=stream)
            hr.host_launch(stream, callback)
            del callback
        try:
            stream.sync()
        except hr.DeviceError:
            print(support.eventually(lambda: alive() is None))
    """
    assert run_python(script, device) == "True\n"
