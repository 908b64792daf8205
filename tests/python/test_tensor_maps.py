"""Tensor maps: the driver's rules, the copies that they describe, and the order of their arrays."""

import gc
import itertools

import numpy as np
import pytest
import torch

import headrace as hr
from support import cached_per_device, delay

HEAD = r"""
#include <cuda.h>
#define MAP const __grid_constant__ CUtensorMap
#define PLACE "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(0)
template <class Copy> __device__ void receive(unsigned char *out, int size, Copy copy) {
    __shared__ alignas(1024) unsigned char box[8192];
    __shared__ unsigned long long arrived;
    int barrier = __cvta_generic_to_shared(&arrived), is_done = 0;
    for (int i = 0; i < 8192; i++) box[i] = 0xee;
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(barrier), "r"(size) : "memory");
    copy(int(__cvta_generic_to_shared(box)), barrier);
    for (int tries = 0; !is_done && tries < 1000; tries++)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0, 100000; selp.b32 %0, 1, 0, p; }"
                     : "=r"(is_done) : "r"(barrier) : "memory");
    for (int i = 0; is_done && i < 8192; i++) out[i] = box[i];
}
#define LOAD(name, form, place, offsets) \
__global__ void name(MAP map, int4 at, int2 offset, unsigned char *out, int size) { \
    receive(out, size, [&](int box, int barrier) { \
        asm volatile("cp.async.bulk.tensor." form ".shared::cluster.global.mbarrier::complete_tx::bytes [%5], [%6, " \
                     place "], [%7]" offsets ";" :: PLACE, "r"(box), "l"(&map), "r"(barrier), \
                     "h"(short(offset.x)), "h"(short(offset.y)) : "memory"); }); }
#define STORE(name, opcode) \
__global__ void name(MAP map, int4 at, const unsigned char *in) { \
    __shared__ alignas(1024) unsigned char box[8192]; \
    for (int i = 0; i < 8192; i++) box[i] = in[i]; \
    asm volatile("fence.proxy.async;" opcode ".bulk_group [%5, {%0, %1}], [%6];" \
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" \
                 :: PLACE, "l"(&map), "r"(int(__cvta_generic_to_shared(box))) : "memory"); }
LOAD(load1, "1d", "{%0}", "")
LOAD(load2, "2d", "{%0, %1}", "")
LOAD(load3, "3d.tile", "{%0, %1, %2}", "")
LOAD(load4, "4d", "{%0, %1, %2, %3}", "")
LOAD(load5, "5d", "{%0, %1, %2, %3, %4}", "")
LOAD(pixels, "4d.im2col", "{%0, %1, %2, %3}", ", {%8, %9}")
STORE(store, "cp.async.bulk.tensor.2d.global.shared::cta")
STORE(add, "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add")
STORE(least, "cp.reduce.async.bulk.tensor.2d.global.shared::cta.min")
"""
code = cached_per_device(lambda: hr.compile(HEAD))


def numbers(*shape, dtype="int32"):
    return np.arange(1, np.prod(shape) + 1).astype(dtype).reshape(shape)


def swizzled(array, width):
    pieces = np.ascontiguousarray(array).view("uint8").reshape(-1, 16)
    index = np.arange(len(pieces))
    return pieces[index ^ (index >> 3 & max(width // 16 - 1, 0))].ravel()


def load(name, descriptor, start, size, offset=(0, 0), out=None, **settings):
    given = hr.zeros(8192, "uint8") if out is None else out
    at = (*start[::-1], 0, 0, 0)[:4]
    code().get_kernel(name)(descriptor, at, offset, given, size, grid=1, block=1, **settings)
    return given.numpy()[:size] if out is None else None


@pytest.mark.parametrize(
    ("shape", "dtype", "box", "start", "options"),
    [
        ((100,), "float64", (16,), (90,), {}),
        ((40, 64), "int32", (8, 16), (3, 4), {}),
        ((40, 64), "int32", (8, 16), (-3, -4), {}),
        ((40, 64), "uint8", (16, 32), (30, 48), {"swizzle": 32}),
        ((40, 64), "float16", (16, 32), (0, 8), {"swizzle": 64}),
        ((40, 64), "int32", (24, 32), (20, 40), {"swizzle": 128, "l2_promotion": 256}),
        ((40, 64), "int32", (9, 8), (1, 0), {"element_strides": (2, 1)}),
        ((5, 6, 8), "int64", (2, 3, 4), (4, 4, 6), {}),
        ((3, 4, 5, 8), "int16", (2, 2, 3, 8), (2, -1, 3, 0), {}),
        ((2, 3, 4, 5, 4), "int32", (2, 2, 2, 2, 4), (0, 1, 2, 4, 0), {}),
    ],
)
def test_a_box_is_loaded_with_zeros_beyond_the_array(hopper, shape, dtype, box, start, options):
    array = numbers(*shape, dtype=dtype)
    steps = options.get("element_strides", [1] * len(box))
    padded = np.pad(array, [(4, size) for size in box])
    expected = padded[
        tuple(
            slice(at + 4, at + 4 + size, step)
            for at, size, step in zip(start, box, steps, strict=True)
        )
    ]
    found = load(
        f"load{len(shape)}",
        hr.to_device(array).as_tensor_map(box, **options),
        start,
        expected.nbytes,
    )
    assert (found == swizzled(expected, options.get("swizzle", 0))).all()


def test_a_row_that_is_narrower_than_the_swizzle(hopper):
    array, out = numbers(16, 64), hr.zeros(8192, "uint8")
    load("load2", hr.to_device(array).as_tensor_map((16, 8), swizzle=128), (0, 0), 512, out=out)
    expected = np.full((16, 32), 0xEEEEEEEE, "uint32")
    expected[:, :8] = array[:, :8]
    assert (
        out.numpy()[:2048].view("uint32").tolist()
        == swizzled(expected, 128).view("uint32").tolist()
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_fill_can_be_nan(hopper, dtype):
    array = numbers(8, dtype=dtype)
    descriptor = hr.to_device(array).as_tensor_map((16,), oob_fill=1)
    found = load("load1", descriptor, (0,), 2 * array.nbytes).view(dtype)
    assert (found[:8] == array).all() and np.isnan(found[8:]).all()


def test_tfloat32_is_rounded_as_it_is_loaded(hopper):
    bits = np.array([0x3F800FFF, 0x3F801000, 0x3F801001, 0x3F803000], "uint32")
    descriptor = hr.to_device(bits.view("float32")).as_tensor_map((4,), data_type="tfloat32")
    found = load("load1", descriptor, (0,), 16).view("uint32")
    assert found.tolist() == [0x3F800000, 0x3F800000, 0x3F802000, 0x3F804000]


@pytest.mark.parametrize(
    ("lower", "upper", "steps"), [((-1, -2), (-1, 0), (1, 1)), ((0, -1), (-2, -1), (2, 1))]
)
def test_im2col_walks_the_pixels_between_the_corners(hopper, lower, upper, steps):
    images = numbers(3, 5, 6, 8)
    descriptor = hr.TensorMapDescriptor.from_im2col(
        hr.to_device(images), lower, upper, 4, 48, element_strides=(1, *steps, 1)
    )
    rows, columns = (range(lower[i], images.shape[i + 1] + upper[i], steps[i]) for i in range(2))
    walk = list(itertools.product(range(9), rows, columns))[2:50]
    padded = np.pad(images, [(0, 9), (4, 4), (4, 4), (0, 0)])
    expected = np.array([padded[n, y + 4 + 2, x + 4 + 1, 4:] for n, y, x in walk])
    found = load("pixels", descriptor, (*walk[0], 4), expected.nbytes, offset=(1, 2))
    assert found.view("int32").tolist() == expected.ravel().tolist()


@pytest.mark.parametrize(
    ("name", "dtype", "combine"),
    [
        ("store", "int32", lambda old, new: new),
        ("add", "float32", np.add),
        ("add", "float16", np.add),
        ("least", "int32", np.minimum),
    ],
)
def test_a_box_is_stored_as_far_as_the_array_goes(hopper, name, dtype, combine):
    expected, box = numbers(12, 24, dtype=dtype), 200 - numbers(8, 16, dtype=dtype) * 2
    array, width = hr.to_device(expected), 16 * box.itemsize
    data = hr.to_device(np.resize(swizzled(box, width), 8192))
    code().get_kernel(name)(
        array.as_tensor_map((8, 16), swizzle=width), (16, 6, 0, 0), data, grid=1, block=1
    )
    expected[6:, 16:] = combine(expected[6:, 16:], box[:6, :8])
    assert (array.numpy() == expected).all()


@pytest.mark.parametrize(
    ("cut", "box", "options", "message"),
    [
        (np.s_[:, 1:], (8, 8), {}, "not aligned to 16"),
        (np.s_[:, ::2], (8, 8), {}, "must be contiguous"),
        (np.s_[::-1], (8, 8), {}, "multiple of 16 from 0"),
        (np.s_[:0], (8, 8), {}, "axis 0 has 0 elements"),
        (np.s_[:], (8,), {}, "must have 2 elements"),
        (np.s_[:], (257, 8), {}, "1 to 256"),
        (np.s_[:], (256, 256), {}, "more than shared memory"),
        (np.s_[:], (8, 3), {}, "multiple of 16"),
        (np.s_[:], (8, 16), {"swizzle": 32}, "wider than the swizzle"),
        (np.s_[:], (8, 8), {"swizzle": 48}, "0, 32, 64 or 128"),
        (np.s_[:], (8, 8), {"element_strides": (9, 1)}, "1 to 8"),
        (np.s_[:], (8, 8), {"element_strides": (1, 2)}, "innermost axis"),
        (np.s_[:], (8, 8), {"interleave": 16}, "rank is 2"),
        (np.s_[:], (8, 8), {"interleave": 32}, "needs a swizzle of 32"),
        (np.s_[:], (8, 8), {"oob_fill": 1}, "only floats"),
    ],
)
def test_each_rule_has_its_own_message(hopper, cut, box, options, message):
    with pytest.raises(ValueError, match=message):
        hr.empty((16, 64), "int32")[cut].as_tensor_map(box, **options)


def test_a_map_passes_only_for_a_map(hopper):
    array = hr.empty((8, 8), "int32")
    with pytest.raises(TypeError, match="pass a tensor map"):
        load("load2", array, (0, 0), 256)
    with pytest.raises(TypeError, match=r"`out`.* got a tensor map"):
        load("load2", array.as_tensor_map((8, 8)), (0, 0), 256, out=array.as_tensor_map((8, 8)))


@pytest.mark.cpu
def test_the_cpu_device_says_how_to_get_them(device):
    with pytest.raises(NotImplementedError, match="HEADRACE_CPU_ARCH=sm_90a"):
        hr.empty(8, "int32").as_tensor_map((8,))


def test_a_launch_orders_and_keeps_the_array(hopper):
    first, second = hopper.create_stream(), hopper.create_stream()
    array, out = hr.zeros(8, "int32"), hr.zeros(8192, "uint8")
    load("load1", array.as_tensor_map((8,)), (0,), 32)
    delay(first)
    array.fill(7, stream=first)
    load("load1", array.as_tensor_map((8,)), (0,), 32, out=out, stream=second)
    del array
    gc.collect()
    hr.zeros(8, "int32")
    assert (out.numpy()[:32].view("int32") == 7).all()


def test_only_a_store_counts_as_a_write(hopper):
    tensor = torch.ones(8, 16, device="cpu" if hopper.is_cpu else "cuda")
    descriptor = hr.view(tensor).as_tensor_map((8, 16))
    assert (load("load2", descriptor, (0, 0), 512).view("float32") == 1).all()
    assert tensor._version == 0
    code().get_kernel("store")(descriptor, (0, 0, 0, 0), hr.zeros(8192, "uint8"), grid=1, block=1)
    assert tensor._version == 1 and not tensor.any()


def test_a_map_follows_replace_address_and_rebind(hopper):
    arrays = [hr.to_device(numbers(8) * factor) for factor in (1, 2, 3)]
    descriptor, out = arrays[0].as_tensor_map((8,)), hr.zeros(8192, "uint8")
    descriptor.replace_address(arrays[1])
    with pytest.raises(ValueError, match="make a new map"):
        descriptor.replace_address(hr.empty(16, "int32"))
    assert (load("load1", descriptor, (0,), 32).view("int32") == numbers(8) * 2).all()
    with hopper.create_graph_builder() as builder:
        load("load1", descriptor, (0,), 32, out=out)
    graph = builder.complete()
    graph.rebind(arrays[1], arrays[2])
    graph.launch()
    assert (out.numpy()[:32].view("int32") == numbers(8) * 3).all()


@pytest.mark.gpu
def test_a_map_of_cuda_core_passes(hopper):
    core, utils = (pytest.importorskip(name) for name in ("cuda.core", "cuda.core.utils"))
    core.Device().set_current()
    tensor = torch.arange(8, device="cuda", dtype=torch.int32)
    descriptor = utils.StridedMemoryView.from_any_interface(tensor, -1).as_tensor_map((8,))
    assert load("load1", descriptor, (0,), 32).view("int32").tolist() == tensor.tolist()
