"""Work on another library's array is ordered with that library's stream, both ways."""

import weakref

import numpy as np
import pytest
from producers import Interface, OnlyDLPack, floats

import headrace as hr
from headrace.utils import args_viewable_as_strided_memory
from support import delay, eventually, kernels, stalled

N = 64


@pytest.fixture
def producer(device):
    return device.create_stream()


@pytest.fixture
def arrays(device):
    made = [floats([0] * N) for _ in range(2)]
    kernels()
    return made


def test_a_bare_array_is_waited_for(stream, producer, arrays):
    x, y = arrays
    delay(producer)
    kernels().fill(x, 1, N, threads=N, stream=producer)
    kernels().copy(y, Interface(x, producer), N, threads=N, stream=stream)
    assert (y.numpy() == 1).all()


def test_a_bare_arrays_producer_waits_in_turn(stream, producer, arrays):
    x, y = arrays
    delay(stream)
    kernels().fill(Interface(x, producer), 1, N, threads=N, stream=stream)
    kernels().copy(y, x, N, threads=N, stream=producer)
    assert (y.numpy() == 1).all()


def test_arrays_of_two_producers_are_each_ordered(device, stream, producer, arrays):
    (x, y), second = arrays, device.create_stream()
    delay(second)
    kernels().fill(y, 2, N, threads=N, stream=second)
    kernels().fill(x, 1, N, threads=N, stream=producer)
    kernels().saxpy(10, Interface(x, producer), Interface(y, second), N, threads=N, stream=stream)
    kernels().copy(x, y, N, threads=N, stream=producer)
    assert (x.numpy() == 12).all()


def test_with_no_stream_the_first_array_that_has_one_decides(device, stream, producer, arrays):
    own = hr.empty(N, "float32", stream=stream)
    for first, chosen in ((Interface(arrays[0], producer), producer), (own, stream)):
        with stalled(chosen):
            kernels().copy(first, arrays[1], N, threads=N)
            assert device.default_stream.is_done
    kernels().hold(None, 5 * 10**7, grid=1, block=1)
    assert not device.default_stream.is_done


def test_an_array_on_its_producers_stream_is_not_held_and_any_other_is(stream, producer, arrays):
    with stalled(stream):
        ordered, unordered = Interface(arrays[0], stream), Interface(arrays[1], None)
        kernels().copy(ordered, unordered, N, threads=N, stream=stream)
        references = weakref.ref(ordered), weakref.ref(unordered)
        del ordered, unordered
        assert references[0]() is None
        assert references[1]() is not None
    assert eventually(lambda: references[1]() is None)


def test_an_interface_names_the_legacy_stream_by_1_and_no_wait_by_none(device, stream, arrays):
    (x, y), legacy = arrays, device.default_stream
    with stalled(legacy):
        kernels().fill(Interface(y, None), 2, N, threads=N, stream=stream)
        stream.sync()
        assert not legacy.is_done
        kernels().fill(x, 1, N, threads=N, stream=legacy)
        foreign = Interface(x, None)
        foreign.__cuda_array_interface__["stream"] = 1
        kernels().copy(y, foreign, N, threads=N, stream=stream)
        assert not stream.is_done
    assert (y.numpy() == 1).all()


def test_a_plain_dlpack_producer_is_told_our_stream(device, stream, arrays):
    plain = OnlyDLPack(arrays[0])
    kernels().fill(plain, 1, N, threads=N, stream=stream)
    kernels().copy(plain, hr.zeros(N, "float32", stream=stream), N, threads=N)
    expected = None if device.is_cpu else stream.handle
    assert [asked["stream"] for asked in plain.asked] == [expected, expected]
    if not device.is_cpu:
        stream.sync()
        kernels().fill(plain, 1, N, threads=N)
        hr.view(plain, -1)
        hr.view(plain, hr.PER_THREAD_DEFAULT_STREAM)
        assert [asked["stream"] for asked in plain.asked[2:]] == [1, -1, 2]
        assert hr.view(plain, stream).producer_stream is None


@pytest.mark.cpu
def test_a_call_on_pageable_memory_returns_when_the_kernel_is_done(stream):
    y = np.zeros(N, np.float32)
    delay(stream)
    kernels().fill(y, 1, N, threads=N, stream=stream)
    assert (y == 1).all()


def test_a_bare_pinned_array_is_ready_on_return_and_a_view_of_it_does_not_block(stream):
    y = np.asarray(hr.empty(N, "float32", resource=hr.PinnedMemoryResource()))
    delay(stream)
    kernels().fill(y, 2, N, threads=N, stream=stream)
    assert (y == 2).all()
    with stalled(stream):
        kernels().fill(hr.view(y), 1, N, threads=N, stream=stream)
        assert (y == 2).all()
    stream.sync()
    assert (y == 1).all()


def ping_pong(producer, work, arrays, waits_before=True, waits_after=True):
    """The producer writes 1, we add 1, and the producer reads. Each wait guards a slow stream."""
    x, seen = arrays
    ones = floats([1] * N)
    with stalled(producer):
        kernels().fill(x, 1, N, threads=N, stream=producer)
        view = hr.view(Interface(x, producer), work if waits_before else -1)
        if not waits_before:
            kernels().saxpy(1, ones, view, N, threads=N, stream=work)
            work.sync()
    with stalled(work):
        if waits_before:
            kernels().saxpy(1, ones, view, N, threads=N, stream=work)
        if waits_after:
            view.producer_stream.wait(work)
        kernels().copy(seen, x, N, threads=N, stream=producer)
        if not waits_after:
            producer.sync()
    return seen.numpy()


def test_a_view_needs_both_waits(stream, producer, arrays):
    assert (ping_pong(producer, stream, arrays) == 2).all()
    hr.allow_races(arrays[0])
    assert (ping_pong(producer, stream, arrays, waits_before=False) == 1).all()
    assert (ping_pong(producer, stream, arrays, waits_after=False) == 1).all()


def test_a_view_is_waited_for_once_and_given_back_when_its_block_ends(stream, producer, arrays):
    x, y = arrays
    delay(producer)
    kernels().fill(x, 1, N, threads=N, stream=producer)
    with hr.view(Interface(x, producer), stream) as view:
        assert view.producer_stream == producer
        delay(stream, 0.1)
        kernels().saxpy(2, view, view, N, threads=N, stream=stream)
    kernels().copy(y, x, N, threads=N, stream=producer)
    assert (y.numpy() == 3).all()


def test_the_producer_waits_for_every_stream_that_used_the_view(device, stream, producer, arrays):
    (x, y), other = arrays, device.create_stream()
    with hr.view(Interface(x, producer), stream.handle) as view:
        other.wait(stream)
        delay(other)
        kernels().fill(view[: N // 2], 1, N // 2, threads=N, stream=stream)
        kernels().fill(view[N // 2 :], 1, N // 2, threads=N, stream=other)
    kernels().copy(y, x, N, threads=N, stream=producer)
    assert (y.numpy() == 1).all()


def test_a_view_made_with_no_stream_is_ordered_at_each_use(stream, producer, arrays):
    x, y = arrays
    view = hr.view(Interface(x, producer))
    delay(producer)
    kernels().fill(x, 1, N, threads=N, stream=producer)
    kernels().copy(y, view, N, threads=N, stream=stream)
    assert (y.numpy() == 1).all()


@pytest.mark.parametrize("is_own", [False, True])
@pytest.mark.parametrize("raises", [False, True])
def test_a_decorated_function_gives_its_views_back(stream, producer, is_own, raises):
    x, y = floats([0] * N, producer), floats([0] * N, producer)
    kernels()

    @args_viewable_as_strided_memory((0,))
    def step(array, work):
        view = array.view(work.handle)
        delay(work)
        kernels().fill(view, 1, N, threads=N, stream=work)
        if raises:
            raise KeyError

    try:
        step(x if is_own else Interface(x, producer), stream)
    except KeyError:
        assert raises
    kernels().copy(y, x, N, threads=N, stream=producer)
    assert (y.numpy() == 1).all()


def test_nothing_borrowed_outlives_its_scope(device, stream, arrays):
    @args_viewable_as_strided_memory((0,))
    def leak(array):
        view = array.view(stream.handle)
        return array, view, view[1:], view.producer_stream

    proxy, view, part, borrowed = leak(Interface(arrays[0], hr.PER_THREAD_DEFAULT_STREAM))
    assert view.shape == (N,)
    for use in (
        borrowed.sync,
        proxy.view,
        part.numpy,
        lambda: view.producer_stream,
        lambda: kernels().fill(part, 1, 1, threads=1),
    ):
        with pytest.raises(ValueError, match=r"scope|returned"):
            use()


@pytest.mark.cpu
def test_a_view_of_pageable_memory_does_not_block_until_it_is_given_back(stream):
    y = np.zeros(N, np.float32)
    with hr.view(y, stream) as view:
        with stalled(stream):
            kernels().fill(view, 1, N, threads=N, stream=stream)
            assert (y == 0).all()
        view.producer_stream.wait(stream)
        assert (y == 1).all()
        delay(stream)
        kernels().fill(view, 2, N, threads=N, stream=stream)
    assert (y == 2).all()
