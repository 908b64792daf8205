import threading

import numpy as np
import pytest
from producers import floats

import headrace as hr
from support import delay, kernels, stalled


class Foreign:
    def __init__(self, stream):
        self.stream = stream

    def __cuda_stream__(self):
        return 0, self.stream.handle


def test_options_read_back(device):
    plain = device.create_stream()
    urgent = device.create_stream(options=hr.StreamOptions(nonblocking=False, priority=-1))
    assert (plain.is_nonblocking, plain.priority, plain.device) == (True, 0, device)
    assert (urgent.is_nonblocking, urgent.priority) == (False, -1)
    with pytest.raises(ValueError, match=r"priority 3 is out of range.*-\d"):
        device.create_stream(options={"priority": 3})


def test_a_stream_is_done_only_when_its_work_is(device, stream):
    with stalled(stream):
        event = stream.record()
        assert not stream.is_done
        assert not event.is_done
    event.sync()
    assert stream.is_done


def test_streams_run_side_by_side(device, stream):
    other, y = device.create_stream(), floats([0] * 8)
    with stalled(stream):
        kernels().fill(y, 5, 8, threads=8, stream=other)
        other.sync()
        assert not stream.is_done
    assert (y.numpy() == 5).all()


@pytest.mark.parametrize("by", ["stream", "event", "protocol"])
def test_a_wait_orders_two_streams(device, stream, by):
    other, x, y = device.create_stream(), floats([0] * 8), floats([0] * 8)
    delay(stream)
    kernels().fill(x, 7, 8, threads=8, stream=stream)
    other.wait({"stream": stream, "event": stream.record(), "protocol": Foreign(stream)}[by])
    kernels().copy(y, x, 8, threads=8, stream=other)
    assert (y.numpy() == 7).all()


@pytest.mark.parametrize("default_goes_first", [True, False])
def test_a_blocking_stream_is_ordered_with_the_default_one(device, default_goes_first):
    streams = [hr.LEGACY_DEFAULT_STREAM, device.create_stream(options={"nonblocking": False})]
    first, second = streams if default_goes_first else reversed(streams)
    x, y = floats([0] * 8), floats([0] * 8)
    delay(first)
    kernels().fill(x, 7, 8, threads=8, stream=first)
    kernels().copy(y, x, 8, threads=8, stream=second)
    assert (y.numpy() == 7).all()


def test_each_thread_has_its_own_per_thread_stream(device):
    y, seen = floats([0] * 8), []

    def work():
        device.set_current()
        kernels().fill(y, 2, 8, threads=8, stream=hr.PER_THREAD_DEFAULT_STREAM)
        hr.PER_THREAD_DEFAULT_STREAM.sync()
        seen.append(True)

    with stalled(hr.PER_THREAD_DEFAULT_STREAM):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        assert seen
        assert not hr.PER_THREAD_DEFAULT_STREAM.is_done
    assert (y.numpy() == 2).all()


def test_a_foreign_stream_is_used_as_it_is_or_wrapped(device, stream):
    y = floats([0] * 8)
    kernels().fill(y, 1, 8, threads=8, stream=Foreign(stream))
    assert device.create_stream(Foreign(stream)) == stream == hr.Stream.from_handle(stream.handle)
    assert hr.Stream.from_handle(0) == device.default_stream
    assert (y.numpy() == 1).all()


@pytest.mark.parametrize("answer", [(1, 5), (0,), "stream", (0, -3), (0, 1.5)])
def test_a_malformed_stream_protocol_is_refused(device, answer):
    class Bad:
        def __cuda_stream__(self):
            return answer

    with pytest.raises((TypeError, ValueError), match="__cuda_stream__"):
        device.create_stream(Bad())


def test_an_integer_is_no_stream(device):
    with pytest.raises(TypeError, match="from_handle"):
        kernels().hold(None, 0, threads=1, stream=7)


def test_a_closed_stream_finishes_its_work_and_is_never_the_default(device, stream):
    y = floats([0] * 8)
    delay(stream)
    kernels().fill(y, 4, 8, threads=8, stream=stream)
    stream.close()
    stream.close()
    assert stream.is_closed and stream.handle == 0
    for use in (
        stream.sync,
        lambda: kernels().fill(y, 5, 8, threads=8, stream=stream),
    ):
        with pytest.raises(ValueError, match="closed"):
            use()
    assert (y.numpy() == 4).all()


def test_events_time_the_work_between_them(device, stream):
    timed = hr.EventOptions(timing_enabled=True)
    start = stream.record(options=timed)
    delay(stream, 0.02)
    end = stream.record(device.create_event(timed))
    end.sync()
    assert end - start >= 19
    assert start - end == pytest.approx(-(end - start))


def test_events_that_cannot_be_timed_say_why(device, stream):
    timed = {"timing_enabled": True, "blocking_sync": True}
    start = stream.record(options=timed)
    assert (start.is_timing_enabled, start.is_blocking_sync, start.device) == (True, True, device)
    start.sync()
    with pytest.raises(RuntimeError, match="timing enabled"):
        stream.record() - start
    with pytest.raises(RuntimeError, match="recorded"):
        device.create_event(timed) - start
    with stalled(stream), pytest.raises(RuntimeError, match="done"):
        stream.record(options=timed) - start


def test_a_device_sync_waits_for_every_stream(device, stream):
    y = hr.empty(8, "float32", resource=hr.PinnedMemoryResource())
    host = np.asarray(y)
    host[:] = 0
    delay(stream)
    kernels().fill(y, 9, 8, threads=8, stream=stream)
    device.sync()
    assert (host == 9).all()
