import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse import csgraph


def test_byte_histogram_merges_shared_counts(run, rng):
    data, counts = rng.integers(0, 256, 40_000, np.uint8), np.zeros(256, np.uint32)
    run("byte_histogram", data, data.size // 4, counts, grid=5, block=192)
    assert_array_equal(counts, np.bincount(data, minlength=256))


def test_weighted_histogram_adds_doubles(run, rng):
    points, bins = rng.standard_normal((5000, 2), np.float32), np.zeros((16, 16))
    weights = rng.integers(1, 2**40, 5000).astype(np.float64)
    run("weighted_histogram", points, weights, 5000, bins, threads=5000)
    assert_array_equal(bins, np.histogram2d(*points.T, 16, [(-2, 2)] * 2, weights=weights)[0])


def test_matching_lanes_share_one_atomic(run, rng):
    keys, counts = rng.integers(0, 11, 1003, np.int32), np.zeros(11, np.int32)
    run("matched_histogram", keys, keys.size, counts, grid=8, block=128)
    assert_array_equal(counts, np.bincount(keys))


def test_hash_table_counts_each_key(run, rng):
    keys = rng.choice(rng.integers(1, 2**64, 400, np.uint64), 3000)
    slots, counts = np.zeros(509, np.uint64), np.zeros(509, np.int32)
    run("hash_count", keys, keys.size, slots, counts, slots.size, threads=keys.size)
    found = sorted(zip(slots[slots != 0], counts[slots != 0], strict=True))
    assert found == list(zip(*np.unique(keys, return_counts=True), strict=True))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_atomics_fold_in_global_and_shared_memory(run, rng, dtype):
    limits, scalar = np.iinfo(dtype), np.dtype(dtype).type
    x = rng.integers(limits.min, limits.max, 200, dtype) | scalar(0x4200)
    results = np.array([[limits.max, limits.min, ~scalar(0), 0, 0]] * 2, dtype)
    run(f"fold_{dtype}", x, results, grid=1, block=200)
    expected = [
        x.min(),
        x.max(),
        np.bitwise_and.reduce(x | ~scalar(0xFF00)),
        np.bitwise_or.reduce(x & scalar(0x10101010)),
        np.bitwise_xor.reduce(x),
    ]
    assert_array_equal(results, [expected] * 2)


def test_counters_wrap_and_exchanges_lose_nothing(run):
    counts, narrow = np.zeros(3, np.uint32), np.zeros(4, np.uint16)
    slot, taken = np.array([-1], np.float32), np.zeros(300, np.float32)
    run("counters", counts, narrow, slot, taken, grid=3, block=100)
    assert_array_equal(counts, [300 % 17, -300 % 17, -900 % 2**32])
    assert_array_equal(narrow, [100, 100, 100, 0])
    assert_array_equal(np.sort(np.append(taken, slot)), np.arange(-1, 300))


def test_a_spin_lock_lets_every_thread_through(run):
    size, threads = np.zeros(1, np.int32), np.zeros(192, np.int32)
    run("locked_append", np.zeros(1, np.int32), size, threads, grid=3, block=64)
    assert size[0] == 192
    assert_array_equal(np.sort(threads), np.arange(192))


def random_graph(rng, nodes, edge_count):
    edges = rng.integers(0, nodes, (edge_count, 2), np.int32)
    return edges, sparse.csr_array((np.ones(edge_count), edges.T), (nodes, nodes))


def test_breadth_first_search_finds_shortest_paths(run, rng):
    _, graph = random_graph(rng, 600, 2400)
    offsets, targets = graph.indptr.astype(np.int32), graph.indices.astype(np.int32)
    start = int(np.diff(offsets).argmax())
    depths, frontier = np.full(600, -1, np.int32), np.array([start], np.int32)
    depths[start] = 0
    while n := frontier.size:
        found, size, depth = np.zeros(600, np.int32), np.zeros(1, np.int32), depths.max() + 1
        run("expand_frontier", offsets, targets, frontier, n, depth, depths, found, size, threads=n)
        frontier = found[: size[0]]
    expected = csgraph.shortest_path(graph, unweighted=True, indices=start)
    assert_array_equal(depths, np.nan_to_num(expected, posinf=-1))


def test_union_find_labels_connected_components(run, rng):
    edges, graph = random_graph(rng, 1000, 600)
    parents = np.arange(1000, dtype=np.int32)
    run("union_find", edges, 600, parents, threads=600)
    for _ in range(10):
        parents = parents[parents]
    _, labels = csgraph.connected_components(graph, directed=False)
    assert_array_equal(parents, np.unique(labels, return_index=True)[1][labels])
