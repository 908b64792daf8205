"""Memory that a kernel reaches through an integer, a struct or a table of pointers."""

import numpy as np
import pytest

import headrace as hr
from support import cached_per_device, delay, eventually, stalled

SOURCE = r"""
struct Source { int unused; const float *at; };
__global__ void in_struct(float *to, Source from) { *to = *from.at; }
__global__ void as_pointer(float *to, const float *from) { *to = *from; }
__global__ void as_number(float *to, size_t from) { *to = *(const float *)from; }
__global__ void in_table(float *to, const long long *from) { *to = *(const float *)*from; }
"""
NAMES = ["in_struct", "as_pointer", "as_number"]


@cached_per_device
def loaded():
    code = hr.compile(SOURCE)
    return {name: code.get_kernel(name) for name in [*NAMES, "in_table"]}


def hidden(name, array):
    address = array.ptr + 4
    if name == "in_table":
        return hr.to_device(np.array([address]))
    return np.array([0, address]).tobytes() if name == "in_struct" else address


@pytest.mark.parametrize("name", NAMES)
def test_an_address_is_ordered_and_kept_as_its_array_would_be(device, stream, name):
    kernel, other = loaded()[name], device.create_stream()
    x, y = hr.zeros(4, "float32"), hr.zeros(1, "float32")
    delay(other, 0.02)
    x.fill(7, stream=other)
    delay(stream)
    kernel(y, hidden(name, x), threads=1, stream=stream)
    del x
    reuse = hr.to_device(np.full(4, 99, "float32"))
    assert (y.numpy()[0], reuse.numpy()[0]) == (7, 99)


@pytest.mark.parametrize("name", [*NAMES, "in_table"])
def test_inference_and_rebind_do_not_trust_a_kernel_that_follows_addresses(device, stream, name):
    x, y = hr.zeros(4, "float32"), hr.zeros(1, "float32")
    kernel, argument = loaded()[name], hidden(name, x)
    with device.create_graph_builder(infer_dependencies=True) as builder:
        x.fill(7)
        kernel(y, argument, threads=1)
    graph = builder.complete()
    graph.launch(stream)
    assert y.numpy()[0] == 7
    with pytest.raises((ValueError, RuntimeError), match=name):
        graph.rebind(x, hr.zeros(4, "float32"))


def test_such_a_kernel_is_no_barrier_on_streams(device, stream):
    x, y, other = hr.zeros(4, "float32"), hr.zeros(1, "float32"), device.create_stream()
    kernel, table = loaded()["in_table"], hidden("in_table", x)
    device.sync()
    with stalled(stream):
        kernel(y, table, threads=1, stream=other)
        assert eventually(lambda: other.is_done, 5)
        assert not stream.is_done
