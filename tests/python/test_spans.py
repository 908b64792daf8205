"""hr::tensor and cuda::std::mdspan parameters are filled from any array."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import layouts, random_array

import headrace as hr

SOURCE = r"""
#include <cuda/std/mdspan>
#include <headrace/tensor.cuh>
using namespace cuda::std;
typedef hr::tensor<const int, 2> tensor;
typedef mdspan<const int, dextents<int, 2>> right;
typedef mdspan<const int, dextents<size_t, 2>, layout_left> left;
typedef mdspan<const int, dextents<long long, 2>, layout_stride> strided;
typedef mdspan<const int, extents<short, dynamic_extent, 3>> three_wide;

template <class Span> __global__ void gather(Span in, hr::tensor<int, 2> out) {
    for (int i = threadIdx.x; i < (int)in.extent(0); i += blockDim.x)
        for (int j = 0; j < (int)in.extent(1); j++) out(i, j) = in(i, j);
}
__global__ void negate(hr::tensor<float, 0> value) { value() = -value(); }
"""
SPANS = ["tensor", "right", "left", "strided", "three_wide"]


@functools.cache
def code():
    return hr.compile(SOURCE, name_expressions=[f"gather<{span}>" for span in SPANS])


def gather(span, array):
    out = hr.empty(array.shape if array.ndim == 2 else (1, 1), "int32")
    code().get_kernel(f"gather<{span}>")(array, out, grid=1, block=32)
    return out.numpy()


@given(data=st.data(), shape=st.tuples(st.integers(0, 6), st.integers(0, 6)))
def test_a_tensor_takes_any_strides(device, data, shape):
    base_shape, cut = data.draw(layouts(shape))
    base = random_array(base_shape, "int32")
    np.testing.assert_array_equal(gather("tensor", cut(hr.to_device(base))), cut(base))


def test_a_tensor_takes_a_broadcast_and_no_axes(device):
    row = hr.to_device(np.arange(3, dtype=np.int32))
    rows = hr.StridedMemoryView.from_buffer(row.exporting_obj, (2, 3), (0, 1), dtype="int32")
    assert gather("tensor", rows).tolist() == [[0, 1, 2]] * 2
    value = hr.to_device(np.array(2, np.float32))
    code().get_kernel("negate")(value, grid=1, block=1)
    assert value.numpy() == -2


@pytest.mark.parametrize(
    ("span", "cut"),
    [
        ("right", lambda a: a[1:3]),
        ("left", lambda a: a.T),
        ("left", lambda a: a[2:3]),
        ("strided", lambda a: a[::2, 1:].T),
        ("strided", lambda a: a[::-1][:1]),
        ("strided", lambda a: a[:0, ::-1]),
        ("three_wide", lambda a: a),
    ],
)
def test_an_mdspan_takes_what_fits_its_layout(device, span, cut):
    base = np.arange(12, dtype=np.int32).reshape(4, 3)
    np.testing.assert_array_equal(gather(span, cut(hr.to_device(base))), cut(base))


@pytest.mark.parametrize(
    ("span", "array", "error", "message"),
    [
        (
            "right",
            lambda: hr.empty((4, 3), "int32").T,
            ValueError,
            "axis 1 has stride 3, where layout_right needs 1",
        ),
        (
            "left",
            lambda: hr.empty((4, 3), "int32"),
            ValueError,
            "axis 0 has stride 3, where layout_left needs 1",
        ),
        ("strided", lambda: hr.empty((4, 3), "int32")[:, ::-1], ValueError, "axis 1 has stride -1"),
        ("three_wide", lambda: hr.empty((4, 2), "int32"), ValueError, "axis 1 has length 2, not 3"),
        (
            "three_wide",
            lambda: hr.empty((20000, 3), "int32"),
            OverflowError,
            "index type at axis 0",
        ),
        ("tensor", lambda: hr.empty(4, "int32"), TypeError, "rank 1, not 2"),
        ("tensor", lambda: hr.empty((4, 3), "float32"), TypeError, "got a float32 array"),
    ],
)
def test_what_does_not_fit_is_refused_naming_the_axis(device, span, array, error, message):
    with pytest.raises(error, match=f"argument 1,.*{message}"):
        gather(span, array())


def test_a_span_refuses_a_buffer_and_a_read_only_output(device):
    kernel, buffer = code().get_kernel("gather<tensor>"), device.allocate(16)
    frozen = hr.StridedMemoryView.from_buffer(buffer, (2, 2), dtype="int32", is_readonly=True)
    with pytest.raises(TypeError, match="pass an array, which has a shape"):
        kernel(buffer, frozen, threads=1)
    with pytest.raises(ValueError, match=r"argument 2,.* read-only"):
        kernel(frozen, frozen, threads=1)
