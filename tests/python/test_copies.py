"""Copies between any layouts and any kinds of memory."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from producers import HandMade, Interface, floats
from strategies import layouts, random_array, shapes

import headrace as hr
from support import delay, kernels, stalled

KINDS = ["pageable", "pinned", "managed", "device"]


def placed(array, kind):
    if kind == "pageable":
        return hr.view(array.copy())
    resource = {"pinned": hr.PinnedMemoryResource, "managed": hr.ManagedMemoryResource}.get(kind)
    view = hr.empty(array.shape, array.dtype, resource=resource and resource())
    view.copy_from(array)
    return view


def check_copy(source, cut_source, target, cut_target, kinds=("device", "device")):
    """The copy writes the right elements, and nothing around them."""
    placed_source, placed_target = placed(source, kinds[0]), placed(target, kinds[1])
    cut_target(placed_target).copy_from(cut_source(placed_source))
    expected = target.copy()
    cut_target(expected)[...] = cut_source(source)
    assert placed_target.numpy().tobytes() == expected.tobytes()


@settings(max_examples=120)
@given(
    data=st.data(),
    shape=shapes,
    dtype=st.sampled_from(["int8", "float32", "complex128"]),
    kinds=st.tuples(*[st.sampled_from(KINDS)] * 2),
)
def test_any_layout_copies_to_any_other(device, data, shape, dtype, kinds):
    (source, cut_source), (target, cut_target) = (
        data.draw(layouts(shape)),
        data.draw(layouts(shape)),
    )
    check_copy(
        random_array(source, dtype, 1),
        cut_source,
        random_array(target, dtype, 2),
        cut_target,
        kinds,
    )


@pytest.mark.parametrize(
    ("shape", "axes", "dtype"),
    [
        ((70, 45), (1, 0), "float32"),
        ((3, 33, 40), (0, 2, 1), "int8"),
        ((40, 3, 33), (2, 1, 0), "float64"),
    ],
)
def test_a_transpose_goes_by_tiles(device, shape, axes, dtype):
    source = random_array(shape, dtype)
    check_copy(
        source,
        lambda a: a.transpose(axes),
        np.zeros(source.transpose(axes).shape, dtype),
        lambda a: a,
    )


@pytest.mark.parametrize(
    "kinds", [("device", "device"), ("pinned", "device"), ("device", "pinned")]
)
@pytest.mark.parametrize(
    "part", [np.s_[1, 1:, 8:208], np.s_[1:, :3, 8:208], np.s_[::2, ::2, 8:208]]
)
def test_wide_rows_and_slices_copy(device, kinds, part):
    source, target = random_array((4, 5, 300), "int32", 1), random_array((4, 5, 257), "int32", 2)
    check_copy(source, lambda a: a[part], target, lambda a: a[part], kinds)


def test_more_axes_than_a_kernel_takes(device):
    source = random_array((2,) * 18, "int8")
    assert (hr.to_device(hr.to_device(source).T).numpy() == source.T).all()


def test_a_broadcast_source_is_repeated(device):
    source = np.broadcast_to(np.arange(5, dtype=np.float32)[:, None], (3, 5, 4))
    assert (hr.to_device(source).numpy() == source).all()


@pytest.mark.parametrize("cut", [lambda a: a, lambda a: a[1:, 3:-4], lambda a: a[::-2]])
def test_a_large_pageable_copy_is_staged_whole(device, cut):
    source = cut(random_array((1237, 9001), "uint16"))
    there = hr.to_device(source)
    back = cut(np.zeros((1237, 9001), np.uint16))
    there.copy_to(back)
    assert np.array_equal(back, source)


def test_a_long_run_copies_at_any_alignment(device):
    source = random_array((3 << 20,), "uint8")
    target = np.zeros(source.size + 64, np.uint8)
    hr.view(target[7:-57]).copy_from(source)
    assert target.tobytes() == bytes(7) + source.tobytes() + bytes(57)


@pytest.mark.parametrize("size", [8, 2 << 20])
def test_a_pageable_copy_is_in_stream_order_and_over_on_return(device, stream, size):
    host, x, seen = np.ones(size, np.float32), hr.empty(size, "float32"), hr.empty(8, "float32")
    kernels().fill(x, 5, 8, threads=8, stream=stream)
    delay(stream)
    kernels().copy(seen, x, 8, threads=8, stream=stream)
    x.copy_from(host, stream, blocking=False)
    host[:] = 2
    assert (seen.numpy() == 5).all()
    assert (x.numpy() == 1).all()


def test_a_pinned_copy_blocks_unless_told_not_to(device, stream):
    x, pinned = floats([4] * 8), placed(np.zeros(8, np.float32), "pinned")
    host = np.asarray(pinned)
    with stalled(stream):
        x.copy_to(pinned, stream, blocking=False)
        assert (host == 0).all()
    stream.sync()
    host[:] = 0
    delay(stream)
    x.copy_to(pinned, stream)
    assert (host == 4).all()


def test_a_copy_is_ordered_with_a_foreign_arrays_producer(device, stream):
    x, producer = floats([0] * 8), device.create_stream()
    delay(producer)
    kernels().fill(x, 6, 8, threads=8, stream=producer)
    assert (hr.to_device(Interface(x, producer), stream=stream).numpy() == 6).all()


def test_interleaved_parts_of_one_array_do_not_overlap(device):
    source = np.arange(24, dtype=np.float32).reshape(4, 6)
    x = hr.to_device(source)
    x[:, ::2].copy_from(x[:, 1::2])
    source[:, ::2] = source[:, 1::2]
    assert (x.numpy() == source).all()


def test_a_bad_copy_is_refused_before_anything_is_written(device):
    x = floats(np.ones((4, 4)))
    frozen = hr.StridedMemoryView.from_buffer(
        x.exporting_obj, (4, 4), dtype="float32", is_readonly=True
    )
    repeated = hr.StridedMemoryView.from_buffer(x.exporting_obj, (4, 4), (0, 1), dtype="float32")
    zeros, packed = np.zeros((4, 4), np.float32), HandMade((4,), (2,), code=17, bits=4)
    for error, message, target, source in [
        (ValueError, r"shape \(16,\) to shape \(4, 4\)", x, zeros.ravel()),
        (TypeError, "float64 to float32", x, zeros.astype(float)),
        (TypeError, "int32 to float32", x, zeros.astype("int32")),
        (ValueError, "overlap", x, x.T),
        (ValueError, "overlap", x[1:], x[:-1]),
        (ValueError, "read-only", frozen, zeros),
        (ValueError, "overlaps itself", repeated, zeros),
        (TypeError, "needs an array, not float", x, 0.0),
        (ValueError, "packed", hr.view(packed), HandMade((4,), code=17, bits=4)),
    ]:
        with pytest.raises(error, match=message):
            target.copy_from(source)
    assert (x.numpy() == 1).all()


@pytest.mark.gpu
def test_the_cpu_devices_memory_copies_to_and_from_a_gpu(device, stream):
    source = random_array((5, 7), "int32")
    on_cpu = hr.to_device(source, stream=hr.Device("cpu").default_stream)
    on_gpu = hr.to_device(on_cpu.T, stream=stream)
    on_cpu.copy_from(hr.to_device(source + 1), stream)
    assert (on_gpu.numpy() == source.T).all()
    assert (on_cpu.numpy() == source + 1).all()
    with pytest.raises(ValueError, match="device memory of cpu, which cuda:0 cannot reach"):
        kernels().fill(on_cpu.view(dtype="float32"), 0, 1, threads=1, stream=stream)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("key", [np.s_[:], np.s_[2:], np.s_[::-2, 1::3], np.s_[1, 2], np.s_[:0]])
def test_a_fill_sets_its_elements_and_no_others(device, dtype, key):
    array, twin = hr.zeros((5, 7), dtype), np.zeros((5, 7), dtype)
    array[key].fill(3)
    twin[key] = 3
    assert array.numpy().tolist() == twin.tolist()


def test_a_fill_refuses_a_value_that_the_dtype_cannot_hold(device):
    with pytest.raises(OverflowError):
        hr.zeros(4, "int8").fill(300)


def test_a_masked_array_is_refused(device):
    with pytest.raises(TypeError, match="mask would be lost"):
        hr.to_device(np.ma.masked_equal(np.arange(3), 1))
