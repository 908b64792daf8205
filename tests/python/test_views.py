"""Views agree with NumPy on every layout, and each protocol brings an array in whole."""

import array
import gc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from producers import HandMade, Interface, OnlyDLPack, contents, floats
from strategies import strided_arrays

import headrace as hr
from headrace.utils import StridedMemoryView


def assert_same_layout(view, expected):
    assert (view.shape, view.dtype, view.size) == (expected.shape, expected.dtype, expected.size)
    assert view.nbytes == expected.nbytes
    if expected.size:
        assert view.ptr == expected.ctypes.data
        steps = zip(view.shape, view.strides, expected.strides, strict=True)
        assert all(
            length == 1 or ours * expected.itemsize == theirs for length, ours, theirs in steps
        )


class OnlyArrayInterface:
    def __init__(self, source):
        self.source = source
        self.__array_interface__ = source.__array_interface__


@given(
    source=strided_arrays(),
    wrap=st.sampled_from([lambda x: x, memoryview, OnlyDLPack, OnlyArrayInterface]),
)
def test_each_host_protocol_gives_numpys_layout(source, wrap):
    view = hr.view(wrap(source))
    assert_same_layout(view, source)
    assert (view.device_id, view.is_device_accessible, view.readonly) == (-1, False, False)
    assert_same_layout(view, np.from_dlpack(view))
    assert_same_layout(view, np.asarray(view))


@given(source=strided_arrays(), data=st.data())
def test_slices_and_transposes_agree_with_numpy(source, data):
    index = data.draw(hnp.basic_indices(source.shape, allow_newaxis=True))
    index = index if isinstance(index, tuple) else (index,)
    expected = source[index if ... in index else (*index, ...)]
    view = hr.view(source)[index]
    assert_same_layout(view, expected)
    axes = data.draw(st.permutations(range(expected.ndim)))
    assert_same_layout(view.transpose(axes), expected.transpose(axes))
    assert_same_layout(view.T, expected.T)


@pytest.mark.parametrize(
    ("index", "error"),
    [
        ((0, 0, 0), IndexError),
        (3, IndexError),
        (-4, IndexError),
        ((..., ...), IndexError),
        (1.0, TypeError),
        (True, TypeError),
        ([0], TypeError),
        (slice(0, 1, 0), ValueError),
    ],
)
def test_a_bad_index_is_refused(index, error):
    with pytest.raises(error):
        hr.view(np.zeros((3, 2)))[index]


@pytest.mark.parametrize("axes", [(0, 0), (0,), (0, 2), (0, 1, 2)])
def test_a_bad_transpose_is_refused(axes):
    with pytest.raises(ValueError, match="ax"):
        hr.view(np.zeros((3, 2))).transpose(*axes)


@pytest.mark.parametrize("use", [bool, lambda x: x == 0, lambda x: x != 0.0, lambda x: x in (0, 1)])
def test_an_element_is_never_tested_without_being_read(device, use):
    flag = hr.to_device(np.zeros(1, "int32"))
    for view in flag, flag[0]:
        with pytest.raises(TypeError, match=r"\.numpy\(\)"):
            use(view)
    assert {flag: "kept"}[flag] == "kept"
    assert flag != flag[:]


def test_a_view_reads_its_bytes_as_another_dtype():
    source = np.arange(24, dtype=np.float32).reshape(3, 8)[::2, :4]
    for dtype in (np.uint32, np.uint8, np.complex64, ml_dtypes.bfloat16):
        assert_same_layout(hr.view(source).view(dtype=dtype), source.view(dtype))
    with pytest.raises(ValueError, match="last axis"):
        hr.view(source.T).view(dtype="uint8")


def test_from_buffer_checks_that_the_layout_fits(device):
    buffer = device.allocate(48)
    view = StridedMemoryView.from_buffer(buffer, (3, 4), (-4, 1), dtype=np.float32)
    assert (view.ptr, view.exporting_obj, view.device_id) == (buffer.handle + 32, buffer, 0)
    assert StridedMemoryView.from_buffer(buffer, (4,), itemsize=12).dtype == np.dtype("V12")
    with pytest.raises(ValueError, match=r"spans 52 bytes.*buffer of 48"):
        StridedMemoryView.from_buffer(buffer, (13,), dtype="float32")
    with pytest.raises(OverflowError, match="does not fit in memory"):
        StridedMemoryView.from_buffer(buffer, (2**40, 2**40), dtype="float32")
    with pytest.raises(ValueError, match="must agree"):
        StridedMemoryView.from_buffer(buffer, (2,), itemsize=2, dtype="float32")


def test_each_constructor_takes_only_its_protocol(device, stream):
    host, foreign = np.zeros(3), Interface(floats([1, 2]), stream)
    assert StridedMemoryView(host, -1).exporting_obj is host
    assert StridedMemoryView.from_array_interface(array.array("i", [1])).dtype == np.int32
    assert StridedMemoryView.from_dlpack(host, stream_ptr=-1).ptr == host.ctypes.data
    assert StridedMemoryView.from_cuda_array_interface(foreign, stream.handle).is_device_accessible
    assert StridedMemoryView.from_any_interface(foreign).shape == (2,)
    with pytest.raises(TypeError, match="does not offer DLPack"):
        StridedMemoryView.from_dlpack(foreign)
    with pytest.raises(TypeError, match="does not offer __cuda_array_interface__"):
        StridedMemoryView.from_cuda_array_interface(host)


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "bfloat16",
        "float8_e4m3fn",
        "float8_e5m2",
        "float8_e8m0fnu",
        "float4_e2m1fn",
        "float6_e2m3fn",
        "int4",
        [("a", "i1"), ("b", "f8")],
        "S5",
    ],
)
def test_narrow_types_and_records_keep_their_dtype(device, dtype):
    dtype = np.dtype(getattr(ml_dtypes, dtype, dtype) if isinstance(dtype, str) else dtype)
    source = np.ones((3, 2), dtype)
    assert hr.view(source).dtype == hr.empty(1, dtype).dtype == dtype
    back = hr.to_device(source).numpy()
    assert (back.dtype, back.tobytes()) == (dtype, source.tobytes())


@pytest.mark.parametrize(
    "dtype", [object, ">f4", "M8[s]", np.longdouble, [("a", object)], [("a", ">i4")]]
)
def test_elements_that_no_kernel_could_read_are_refused(dtype):
    with pytest.raises(TypeError, match="cannot go to a device"):
        hr.view(np.zeros(2, dtype))


def test_a_stride_that_is_no_whole_element_is_refused_by_axis():
    field = np.zeros((2, 3), [("a", "f4"), ("b", "i2")])["a"]
    with pytest.raises(ValueError, match="stride of axis 0 is 18 bytes"):
        hr.view(field)
    assert hr.view(field[:1, :1]).shape == (1, 1)


def test_read_only_survives_views_slices_and_exports():
    source = np.zeros(4)
    source.flags.writeable = False
    for view in (hr.view(source), hr.view(OnlyDLPack(source))):
        part = hr.view(view[1:].T.view(dtype="uint64"))
        assert part.readonly
        assert memoryview(part).readonly
        assert not np.from_dlpack(part).flags.writeable
        with pytest.raises(BufferError, match="read-only"):
            part.__dlpack__()
        with pytest.raises(ValueError, match="read-only"):
            view.copy_from(np.ones(4))


def test_null_strides_a_null_shape_and_byte_offset_import():
    made = HandMade((2, 3), byte_offset=8)
    assert hr.view(made).strides == (3, 1)
    assert np.asarray(hr.view(made)).tolist() == [[2, 3, 4], [5, 6, 7]]
    scalar = HandMade(None, byte_offset=20)
    assert np.asarray(hr.view(scalar)) == 5
    capsule = hr.view(made).__dlpack__(max_version=(1, 0))
    assert contents(capsule).tensor.strides[:2] == [3, 1]
    del capsule


def test_an_odd_stride_on_an_axis_of_length_one_comes_back_as_given():
    made = HandMade((1, 4), (977, 1))
    assert hr.view(made).strides == (977, 1)


@pytest.mark.parametrize("shape", [(0,), (3, 0, 2)])
@pytest.mark.parametrize("address", [0, 0xDEAD0000])
def test_empty_arrays_import_copy_and_launch(device, stream, shape, address):
    from support import kernels

    made = HandMade(shape, data=address)
    for empty in (
        made,
        Interface(floats([]), stream, shape=shape, strides=None, data=(address, False)),
    ):
        assert hr.to_device(empty).numpy().shape == shape
        kernels().fill(empty, 1, 0, threads=1)


def test_packed_sizes_are_counted_in_bits_and_rounded_up_once():
    packed, padded = HandMade((5,), code=17, bits=4), HandMade((5,), code=17, bits=4, flags=4)
    assert (hr.view(packed).nbytes, hr.view(padded).nbytes) == (3, 5)
    assert hr.view(packed)[2:].ptr == hr.view(packed).ptr + 1
    with pytest.raises(ValueError, match="inside a byte"):
        hr.view(packed)[1:]
    with pytest.raises(TypeError, match="packed"):
        _ = hr.view(packed).dtype


def test_host_memory_is_told_by_its_address_whatever_the_label(device):
    managed = hr.ManagedMemoryResource().allocate(16)
    pinned = hr.PinnedMemoryResource().allocate(16)
    made = [
        HandMade(data=managed.handle, device_type=3),
        HandMade(data=pinned.handle),
        HandMade(device_type=3),
    ]
    found = [(hr.view(each).is_device_accessible, hr.view(each).device_id) for each in made]
    assert found == [(True, 0), (True, -1), (False, -1)]


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"shape": (-1,)}, ValueError, "negative length"),
        ({"shape": None, "ndim": 2}, ValueError, "no shape"),
        ({"ndim": -1}, ValueError, "0 to 64 axes"),
        ({"ndim": 65}, ValueError, "0 to 64 axes"),
        ({"shape": (2**62, 4)}, OverflowError, "does not fit"),
        ({"strides": (-(2**63),)}, OverflowError, "does not fit"),
        ({"byte_offset": 2**64 - 1}, OverflowError, "byte_offset"),
        ({"data": 0}, ValueError, "NULL pointer"),
        ({"code": 99}, ValueError, "no dtype"),
        ({"bits": 0}, ValueError, "no dtype"),
        ({"lanes": 0}, ValueError, "no dtype"),
        ({"device_type": 10}, ValueError, "device type 10"),
        ({"major": 2}, BufferError, "DLPack 2"),
    ],
)
def test_a_malformed_capsule_is_refused_and_deleted_once(fields, error, message):
    made = HandMade(**fields)
    with pytest.raises(error, match=message):
        hr.view(made)
    assert made.deletions == 1


def test_a_capsule_is_consumed_once_and_deleted_with_its_last_view():
    made = HandMade()
    capsule = made.__dlpack__()
    part = hr.view(capsule)[1:]
    with pytest.raises(BufferError, match="consumed"):
        hr.view(capsule)
    gc.collect()
    assert made.deletions == 0
    del part
    assert made.deletions == 1
    without_deleter = HandMade(has_deleter=False)
    assert hr.view(without_deleter).shape == (4,)


def test_an_old_producer_is_read_by_its_capsules_name():
    class Rejects(OnlyDLPack):
        def __dlpack__(self, stream=None):
            return self.array.__dlpack__()

    class Ignores(OnlyDLPack):
        def __dlpack__(self, **keywords):
            return self.array.__dlpack__()

    source = np.arange(3.0)
    assert hr.view(Rejects(source)).ptr == hr.view(Ignores(source)).ptr == source.ctypes.data


def test_a_producers_error_keeps_its_message_and_gains_the_position(device):
    from support import kernels

    class Unwilling(OnlyDLPack):
        def __dlpack__(self, **keywords):
            raise BufferError("not today")

    with pytest.raises(BufferError, match=r"^copy argument 2, `x`: not today$"):
        kernels().copy(floats([0]), Unwilling(np.zeros(1)), 1, threads=1)


def test_an_opaque_interface_type_is_settled_by_dlpack(device, stream):
    class Both(Interface, OnlyDLPack):
        asked = []  # noqa: RUF012

    source = hr.empty(4, "bfloat16")
    assert hr.view(Both(source, stream, typestr="<V2")).dtype == ml_dtypes.bfloat16
    assert hr.view(Interface(source, stream, typestr="<V2")).dtype == np.dtype("V2")


@pytest.mark.parametrize(
    "changes",
    [
        {"shape": None},
        {"shape": (1.5,)},
        {"shape": (-2,)},
        {"shape": (1,) * 65},
        {"strides": (4, 4)},
        {"strides": (6,)},
        {"strides": (2**62,)},
        {"typestr": 4},
        {"typestr": ""},
        {"typestr": "<f3"},
        {"typestr": "|O8"},
        {"typestr": "<f4x"},
        {"data": 5},
        {"data": (0, False)},
        {"data": (-4, False)},
        {"data": (4096, False)},
        {"stream": 0},
        {"stream": "default"},
        {"mask": object()},
    ],
)
def test_a_malformed_interface_is_a_clear_error(device, stream, changes):
    foreign = Interface(floats([1, 2, 3]), stream)
    foreign.__cuda_array_interface__ |= changes
    with pytest.raises((TypeError, ValueError, OverflowError), match=r"array|axis|type"):
        hr.view(foreign, stream)
