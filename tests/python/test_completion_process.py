"""Waits that meet a fault, an interrupt, a fork or the end of the process."""

import asyncio

import pytest

import headrace as hr
from support import IS_UNDER_MEMCHECK, ROOT, run_python, stalled

TRAP = "__global__ void trap() { __trap(); }"


@pytest.mark.no_memcheck("its kernel faults on purpose")
def test_a_fault_reaches_every_waiter(device):
    script = f"""
        import asyncio, queue, headrace as hr, support
        from concurrent.futures import ThreadPoolExecutor
        trap = hr.compile({TRAP!r}).get_kernel("trap")
        stream, follower = hr.Device().create_stream(), hr.Device().create_stream()
        called, has_begun = queue.SimpleQueue(), queue.SimpleQueue()

        async def wait_for_all(event):
            futures = [each.async_done() for each in [stream, follower, event] * 100]
            has_begun.put(True)
            await asyncio.wait(futures, timeout=20)
            return [future.exception() for future in futures]

        with ThreadPoolExecutor(3) as pool, support.stalled(stream):
            trap(threads=1, stream=stream)
            follower.wait(stream)
            event = stream.record()
            stream.on_done(lambda _, error: called.put(error))
            loops = [pool.submit(asyncio.run, wait_for_all(event)) for _ in range(3)]
            for _ in loops:
                has_begun.get(timeout=20)
        errors = [error for each in loops for error in each.result()] + [called.get(timeout=20)]
        print(len(errors), {{type(error).__name__ for error in errors}}, all(map(str, errors)))
    """
    assert run_python(script, device) == "901 {'DeviceError'} True\n"


@pytest.mark.cpu
def test_on_the_cpu_device_a_fault_stays_until_a_sync(stream):
    trap = hr.compile(TRAP).get_kernel("trap")

    async def main():
        with stalled(stream):
            before = stream.async_done()
            trap(threads=1, stream=stream)
        assert await before is stream
        for _ in range(2):
            with pytest.raises(hr.DeviceError, match="trap"):
                await stream.async_done()
        with pytest.raises(hr.DeviceError):
            stream.sync()
        assert await stream.async_done() is stream

    asyncio.run(main())


def test_waits_end_while_another_thread_blocks_on_the_device_with_the_gil(device):
    """ctypes.PyDLL keeps the GIL through a call. The CPU device has no such call, but sleep."""
    script = """
        import asyncio, ctypes, threading, headrace as hr, support
        device = hr.Device()
        streams = [device.create_stream() for _ in range(16)]
        support.kernels()
        is_over = threading.Event()

        def block():
            device.set_current()
            library = ctypes.PyDLL(None if device.is_cpu else "libcuda.so.1")
            while not is_over.wait(0.0005):
                library.usleep(1000) if device.is_cpu else library.cuCtxSynchronize()

        async def feed(stream):
            for _ in range(20):
                support.delay(stream, 0.001)
                stream.on_done(lambda *_: None)
                await stream.async_done()
            return 20

        async def main():
            print(sum(await asyncio.gather(*map(feed, streams))))

        thread = threading.Thread(target=block)
        thread.start()
        asyncio.run(main())
        is_over.set()
    """
    assert run_python(script, device) == "320\n"


@pytest.mark.parametrize("pause", [0, 0.05])
def test_exit_with_waits_pending_is_quiet(device, pause):
    script = f"""
        import asyncio, threading, time, headrace as hr, support
        streams = [hr.Device().create_stream() for _ in range(4)]
        support.kernels()

        async def for_ever():
            while True:
                await streams[0].async_done()

        def again(stream, error):
            stream.on_done(again)

        async def leave():
            for stream in streams[2:]:
                support.delay(stream, 0.5)
                stream.async_done()
                stream.record().async_done()
                stream.on_done(lambda *_: None)
            await asyncio.sleep({pause})

        threading.Thread(target=asyncio.run, args=[for_ever()], daemon=True).start()
        streams[1].on_done(again)
        loop = asyncio.new_event_loop()
        loop.run_until_complete(leave())
        print("left")
    """
    assert run_python(script, device) == "left\n"


def test_ctrl_c_ends_an_await_and_the_stream_works_on(device):
    script = """
        import asyncio, os, signal, threading, headrace as hr, support
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stream = hr.Device().create_stream()

        async def wait():
            return await stream.async_done()

        async def interrupted():
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            await wait()

        with support.stalled(stream):
            try:
                asyncio.run(interrupted())
            except KeyboardInterrupt:
                print(stream.is_done)
        print(asyncio.run(wait()) is stream)
    """
    assert run_python(script, device) == "False\nTrue\n"


def test_a_forked_child_cannot_wait_and_leaves_its_parents_waits_alone(device):
    script = """
        import asyncio, os, queue, sys, warnings, headrace as hr, support
        warnings.simplefilter("ignore")
        stream, called = hr.Device().create_stream(), queue.SimpleQueue()

        async def start():
            return stream.async_done()

        def in_child():
            for wait in (lambda: stream.on_done(print), lambda: asyncio.run(start())):
                try:
                    wait()
                except RuntimeError as error:
                    print("fork" in str(error), flush=True)
            hr._core.shut_down()
            os._exit(0)

        loop = asyncio.new_event_loop()
        with support.stalled(stream):
            future = loop.run_until_complete(start())
            stream.on_done(lambda _, error: called.put(error))
            os.waitpid(os.fork() or in_child(), 0)
        print(loop.run_until_complete(future) is stream, called.get(timeout=10))
    """
    assert run_python(script, device) == "True\nTrue\nTrue None\n"


def test_asyncio_is_imported_only_to_await(device):
    script = """
        import queue, sys, headrace as hr
        stream, called = hr.Device().create_stream(), queue.SimpleQueue()
        hr.host_launch(stream, int)
        stream.on_done(lambda *_: called.put("asyncio" in sys.modules))
        print(called.get(timeout=10))
    """
    assert run_python(script, device) == "False\n"


def test_the_frame_feed_example_checks_its_results(device):
    script = (ROOT / "examples" / "frame_feed.py").read_text()
    if IS_UNDER_MEMCHECK:
        script = script.replace("(1000, 64, 1024)", "(100, 8, 64)")
    output = run_python(script, device)
    assert output.count("frames a second, all right") == 2
