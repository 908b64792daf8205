"""A launch's shape and its options."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from producers import floats

import headrace as hr
from support import cached_per_device

SOURCE = r"""
#include <cooperative_groups.h>
__global__ void shape(unsigned *out) {
    unsigned sizes[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
    if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z == 0)
        for (int i = 0; i < 6; i++) out[i] = sizes[i];
}
__global__ void __launch_bounds__(96) bounded(unsigned *out) { *out = blockDim.x; }
__global__ void reverse(float *values, int n) {
    extern __shared__ float staged[];
    for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = staged[n - 1 - i];
}
__global__ void rotate(int *slots, int *out) {
    if (threadIdx.x == 0) slots[blockIdx.x] = blockIdx.x;
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0) out[blockIdx.x] = slots[(blockIdx.x + 1) % gridDim.x];
}
__global__ void step(float *value) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    *value = *value * 2 + 1;
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}
__global__ void tiled() {
    __shared__ volatile float tile[100];
    tile[threadIdx.x] = 1;
}
__global__ void nothing() {}
"""

CLUSTERS = r"""
#include <cooperative_groups.h>
__global__ void ranks(unsigned *out) {
    auto cluster = cooperative_groups::this_cluster();
    out[blockIdx.x] = 100 * cluster.num_blocks() + cluster.block_rank();
}
__global__ void __cluster_dims__(4) fixed(unsigned *out) { *out = gridDim.x; }
"""


@cached_per_device
def kernel(name):
    return hr.compile(SOURCE).get_kernel(name)


def shape_of(**settings):
    out = hr.to_device(np.zeros(6, np.uint32))
    kernel("shape")(out, **settings)
    return tuple(out.numpy()[:3]), tuple(out.numpy()[3:])


@pytest.mark.parametrize("n", [1, 255, 256, 257, 1000, 1024])
def test_one_axis_is_the_same_as_two_with_a_1(device, n):
    assert shape_of(threads=n) == shape_of(threads=(n, 1)) == ((-(-n // 256), 1, 1), (256, 1, 1))
    assert shape_of(grid=3, block=n) == shape_of(grid=(3, 1), block=n) == ((3, 1, 1), (n, 1, 1))


def test_launch_takes_a_config_as_a_call_takes_keywords(device, stream):
    out = hr.empty(6, "uint32", stream=stream)
    hr.launch(stream, hr.LaunchConfig(grid=(2, 3), block=[4, 1, np.int64(2)]), kernel("shape"), out)
    assert list(out.numpy()) == [2, 3, 1, 4, 1, 2]
    assert shape_of(grid=5, block=(8, 4)) == ((5, 1, 1), (8, 4, 1))


def test_a_config_is_a_value():
    config = hr.LaunchConfig(grid=2, block=(4, 4), shmem_size=16)
    assert (config.grid, config.block, config.cluster) == ((2, 1, 1), (4, 4, 1), None)
    assert pickle.loads(pickle.dumps(config)) == config != hr.LaunchConfig(threads=32)
    config.grid = 3
    assert "grid=(3, 1, 1)" in repr(config)


@given(threads=st.lists(st.integers(1, 70), min_size=1, max_size=3))
def test_threads_are_covered_by_the_fewest_whole_blocks(device, threads):
    grid, block = shape_of(threads=threads)
    assert np.prod(block) == 256
    assert list(grid) == [
        -(-wanted // int(size)) for wanted, size in zip([*threads, 1, 1], block, strict=False)
    ]


def test_threads_respect_a_given_block_and_launch_bounds(device):
    assert shape_of(threads=1000, block=96) == ((11, 1, 1), (96, 1, 1))
    out = hr.empty((), "uint32")
    kernel("bounded")(out, threads=1000)
    assert out.numpy() == 64
    with pytest.raises(
        ValueError,
        match="launching bounded: a block of 128 threads is past this kernel's limit of 96",
    ):
        kernel("bounded")(out, grid=1, block=128)


@pytest.mark.parametrize(
    "settings", [{"threads": 0}, {"threads": (5, 0)}, {"grid": (0, 2**40), "block": 32}]
)
def test_an_empty_grid_does_nothing_but_is_still_checked(device, settings):
    assert shape_of(**settings) == ((0, 0, 0), (0, 0, 0))
    with pytest.raises(TypeError, match="argument 1"):
        kernel("shape")(1.5, **settings)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({}, ValueError, "grid and block, or else threads"),
        ({"grid": 1}, ValueError, "grid and block, or else threads"),
        ({"grid": 1, "threads": 1}, ValueError, "no grid"),
        ({"threads": -1}, ValueError, "not negative"),
        ({"threads": 1.5}, TypeError, "threads must be an integer"),
        ({"threads": (1, 1, 1, 1)}, ValueError, "at most 3"),
        ({"threads": ()}, ValueError, "1 to 3 sizes"),
        ({"threads": 2**70}, OverflowError, "threads"),
        ({"threads": 2**62}, ValueError, "grid.x comes to .* limit is 2147483647"),
        ({"grid": 2**32 + 1, "block": 1}, ValueError, "limit is 2147483647"),
        ({"grid": (1, 65536), "block": 1}, ValueError, "grid.y .* 65535"),
        ({"grid": 1, "block": 0}, ValueError, "block.x is 0"),
        ({"grid": 1, "block": (1, 1, 65)}, ValueError, "block.z is 65, and the limit is 64"),
        ({"grid": 1, "block": (64, 32)}, ValueError, "2048 threads"),
        ({"threads": 1, "shmem_size": -1}, ValueError, "shmem_size"),
        ({"threads": 1, "blocks": 1}, TypeError, "no keyword 'blocks'; it has grid, .*, stream$"),
    ],
)
def test_a_bad_shape_is_refused(device, settings, error, message):
    with pytest.raises(error, match=message):
        kernel("nothing")(**settings)


@pytest.mark.parametrize(("items", "advice"), [((1,), "one by one"), ([1], "numpy.array")])
def test_a_tuple_or_a_list_is_refused_with_advice(device, items, advice):
    with pytest.raises(TypeError, match=f"argument 1.*{advice}"):
        kernel("shape")(items, threads=1)


def test_large_shared_memory_is_opted_in_to_and_its_limit_is_stated(device):
    limit = device.properties.max_shared_memory_per_block_optin
    values = floats(range(limit // 4))
    kernel("reverse")(values, len(values), grid=1, block=256, shmem_size=limit)
    assert (values.numpy() == np.arange(len(values))[::-1]).all()
    with pytest.raises(ValueError, match=f"past the limit of {limit}"):
        kernel("reverse")(values, 1, grid=1, block=1, shmem_size=limit + 1)
    with pytest.raises(ValueError, match=f"past the limit of {limit - 400}"):
        kernel("tiled")(grid=1, block=1, shmem_size=2**32)


def test_a_cooperative_grid_syncs_and_its_limit_is_stated(device):
    rotate = kernel("rotate")
    blocks = (
        rotate.occupancy.max_active_blocks_per_multiprocessor(256, 0)
        * device.properties.multiprocessor_count
    )
    slots, out = hr.empty(blocks, "int32"), hr.empty(blocks, "int32")
    rotate(slots, out, grid=blocks, block=256, is_cooperative=True)
    assert (out.numpy() == np.roll(np.arange(blocks), -1)).all()
    with pytest.raises(ValueError, match=f"past the {blocks} of this size"):
        rotate(slots, out, grid=blocks + 1, block=256, is_cooperative=True)


def test_programmatic_dependent_launches_keep_their_order(device, stream):
    value = floats([0], stream)
    config = hr.LaunchConfig(grid=1, block=1, programmatic_stream_serialization=True)
    for _ in range(10):
        hr.launch(stream, config, kernel("step"), value)
    assert value.numpy() == [1023]


def test_attributes_and_occupancy(device):
    attributes, occupancy = kernel("tiled").attributes, kernel("tiled").occupancy
    assert attributes.shared_size_bytes == attributes[device].shared_size_bytes == 400
    assert kernel("bounded").attributes.max_threads_per_block == 96
    assert attributes.cluster_size_must_be_set is False
    most = device.properties.max_threads_per_multiprocessor // 256
    assert occupancy.max_active_blocks_per_multiprocessor(256, 0) == most
    assert 0 < occupancy.max_active_blocks_per_multiprocessor(256, 60000) < most
    grid, block = occupancy.max_potential_block_size(0, 128)
    assert (block, grid % device.properties.multiprocessor_count) == (128, 0)
    room = occupancy.available_dynamic_shared_memory_per_block(4, 128)
    assert 0 < room <= device.properties.max_shared_memory_per_multiprocessor // 4
    assert kernel("reverse").signature == "reverse(float*, int)"
    assert kernel("reverse").arguments_info == [(0, 8), (8, 4)]


@pytest.mark.gpu
@pytest.mark.parametrize("size", [2, 16])
def test_with_a_cluster_the_grid_counts_clusters(device, size):
    ranks, out = hr.compile(CLUSTERS).get_kernel("ranks"), hr.empty(3 * size, "uint32")
    config = hr.LaunchConfig(grid=3, cluster=size, block=1)
    hr.launch(device.default_stream, config, ranks, out)
    assert list(out.numpy()) == [100 * size + rank for rank in range(size)] * 3
    assert ranks.occupancy.max_active_clusters(config) > 0
    assert ranks.occupancy.max_potential_cluster_size(hr.LaunchConfig(grid=16, block=32)) >= 8


@pytest.mark.gpu
def test_threads_round_up_to_a_kernels_own_cluster(device):
    fixed, out = hr.compile(CLUSTERS).get_kernel("fixed"), hr.empty((), "uint32")
    fixed(out, threads=5 * 256)
    assert out.numpy() == 8
    with pytest.raises(ValueError, match=r"__cluster_dims__ are \(4, 1, 1\)"):
        fixed(out, grid=2, cluster=2, block=1)


@pytest.mark.cpu
def test_clusters_are_refused_where_there_are_none(device):
    with pytest.raises(NotImplementedError, match="clusters need sm_90"):
        kernel("nothing")(grid=1, cluster=2, block=1)
