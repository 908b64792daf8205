"""Hypothesis strategies for layouts."""

import numpy as np
from hypothesis import strategies as st

DTYPES = [
    "bool",
    "int8",
    "uint16",
    "float16",
    "int32",
    "float32",
    "uint64",
    "float64",
    "complex64",
    "complex128",
]
shapes = st.lists(st.sampled_from([0, 1, 1, 2, 3, 3, 5, 9, 9]), max_size=4).map(tuple)


@st.composite
def layouts(draw, shape):
    """The shape of a base array, and a function that cuts an array of `shape` from it."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, 2, -1, -3])) for _ in shape]
    margins = [draw(st.sampled_from([0, 0, 1])) for _ in shape]
    whole = [
        length * abs(step) + margin
        for length, step, margin in zip(shape, steps, margins, strict=True)
    ]

    def cut(base):
        array = base.transpose(tuple(np.argsort(order)))[
            (*(slice(margin, None) for margin in margins), ...)
        ]
        return array[(*(slice(None, None, step) for step in steps), ...)]

    return tuple(whole[axis] for axis in order), cut


def random_array(shape, dtype, seed=0):
    bits = np.random.default_rng(seed).integers(
        0, 2 if dtype == "bool" else 256, (*shape, np.dtype(dtype).itemsize), np.uint8
    )
    return bits.view(dtype).reshape(shape)


@st.composite
def strided_arrays(draw):
    base_shape, cut = draw(layouts(draw(shapes)))
    return cut(random_array(base_shape, draw(st.sampled_from(DTYPES))))
