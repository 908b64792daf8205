"""Import, fork, signals, faults and exit."""

import signal
import time

import pytest

import headrace as hr
from support import run_python, start_python


@pytest.mark.no_memcheck("the tool loads the real driver into each process")
def test_import_starts_nothing():
    script = """
        import os, sys
        before = set(sys.modules)
        import headrace
        libraries = open("/proc/self/maps").read()
        heavy = {"numpy", "typing", "dataclasses", "asyncio"} & (set(sys.modules) - before)
        threads = len(os.listdir("/proc/self/task"))
        print(threads, "libcuda" in libraries, "nvrtc" in libraries, heavy)
    """
    assert run_python(script) == "1 False False set()\n"


def test_numpy_is_optional(device):
    script = """
        import array, sys
        sys.modules["numpy"] = None
        import headrace as hr
        source = "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }"
        twice = hr.compile(source).get_kernel("twice")
        host = array.array("f", [1, 2])
        x = hr.empty(2, "float32")
        x.copy_from(host)
        twice(x, grid=1, block=2)
        hr.to_device(x).copy_to(host)
        print(list(host))
    """
    assert run_python(script, device) == "[2.0, 4.0]\n"


def test_a_child_forked_after_use_gets_a_clear_error_and_one_forked_before_works(device):
    script = """
        import os, sys, warnings, headrace as hr
        warnings.simplefilter("ignore")
        def in_child(work):
            if os.fork() == 0:
                try:
                    print(work())
                except RuntimeError as error:
                    print("forked" in str(error))
                sys.exit()
            assert os.wait()[1] == 0
        in_child(lambda: hr.Device().allocate(8).size)
        stream = hr.Device().create_stream()
        buffer = hr.Device().allocate(8, stream=stream)
        for work in (stream.sync, hr.Device, lambda: buffer.fill(0)):
            in_child(work)
    """
    assert run_python(script, device).split() == ["8", "True", "True", "True"]


@pytest.mark.parametrize("wait", ["stream.sync()", "array.numpy()"])
def test_ctrl_c_interrupts_a_wait(device, wait):
    script = f"""
        import os, signal, headrace as hr
        from support import delay
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        stream = hr.Device().create_stream()
        array = hr.empty(4, "int32", stream=stream)
        delay(stream, 3)
        try:
            print("waiting", flush=True)
            {wait}
        except KeyboardInterrupt:
            print("interrupted", stream.device.is_cpu or not stream.is_done, flush=True)
        os._exit(0)
    """
    with start_python(script, device) as process:
        assert process.stdout.readline() == "waiting\n"
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30) == ("interrupted True\n", "")


@pytest.mark.no_memcheck("its kernel faults on purpose")
def test_a_fault_is_a_device_error_and_the_process_ends_quietly(device):
    script = """
        import headrace as hr
        source = "__global__ void crash(int *p, long at) { p[at] = 1; }"
        crash = hr.compile(source).get_kernel("crash")
        stream, x = hr.Device().create_stream(), hr.empty(4, "int32")
        crash(x, 1 << 40, threads=1, stream=stream)
        try:
            stream.sync()
        except hr.DeviceError as error:
            print(isinstance(error, RuntimeError))
        del x, crash, stream
    """
    assert run_python(script, device) == "True\n"


def test_exit_with_work_in_flight_is_quiet(device):
    script = """
        import numpy as np, headrace as hr
        from support import delay, kernels
        stream = hr.Device().create_stream()
        host = np.zeros(4096, np.float32)
        resources = hr.ManagedMemoryResource(), hr.PinnedMemoryResource({})
        buffers = [hr.register(host), *(each.allocate(64) for each in (*resources, hr.Device()))]
        event = stream.record()
        delay(stream, 0.2)
        for buffer in (*buffers, hr.view(host, stream)):
            kernels().fill(buffer, 1, 16, threads=16, stream=stream)
        print("leaving")
    """
    assert run_python(script, device) == "leaving\n"


@pytest.mark.parametrize("is_capturing", [False, True])
def test_a_thread_may_end_while_its_default_stream_is_busy(device, is_capturing):
    # The driver deadlocks only in a process that has never queued a host function.
    script = f"""
        import faulthandler, os, threading, headrace as hr, support
        faulthandler.dump_traceback_later(60, exit=True)
        y, fill = hr.empty(1, "float32"), support.kernels().fill
        builder = hr.Device().create_graph_builder()

        def run_to_its_very_end(function):
            thread = threading.Thread(target=function)
            thread.start()
            thread.join()
            task = f"/proc/self/task/{{thread.native_id}}"
            assert support.eventually(lambda: not os.path.exists(task))

        if {is_capturing}:
            builder.begin_building("global")
        run_to_its_very_end(lambda: support.delay(hr.PER_THREAD_DEFAULT_STREAM, 0.3))
        if {is_capturing}:
            builder.end_building()
        run_to_its_very_end(lambda: fill(y, 5, 1, threads=1))
        print(y.numpy())
    """
    assert run_python(script, device) == "[5.]\n"


def test_kernel_printf_has_appeared_when_a_sync_returns(device):
    script = r"""
        import ctypes, headrace as hr
        source = '__global__ void hello(int n) { printf("kernel %d\\n", n); }'
        hello = hr.compile(source).get_kernel("hello")
        for n, sync in enumerate((hr.Device().default_stream.sync, hr.Device().sync)):
            hello(n, grid=1, block=1)
            sync()
            ctypes.CDLL(None).fflush(None)
            print("host", flush=True)
    """
    assert run_python(script, device) == "kernel 0\nhost\nkernel 1\nhost\n"


def test_the_modules_list_only_their_own_names():
    for module in hr, hr.utils, hr.graph:
        assert {name for name in dir(module) if name[0] != "_"} <= set(module.__all__)
