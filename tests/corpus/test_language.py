import ctypes
import math

import numpy as np
from numpy.testing import assert_array_equal


def test_recursion_runs_to_a_different_depth_in_each_thread(run):
    triangle = np.zeros((9, 9), np.int32)
    run("pascal_triangle", triangle, grid=1, block=(9, 9))
    assert triangle.tolist() == [[math.comb(n, k) for k in range(9)] for n in range(9)]


def test_recursion_takes_global_and_local_pointers(run, rng):
    rows = rng.integers(-99, 99, (40, 16), np.int32)
    expected = [sorted(row[: i % 17]) + row[i % 17 :] for i, row in enumerate(rows.tolist())]
    run("sort_prefixes", rows, grid=1, block=40)
    assert rows.tolist() == expected


def test_each_thread_calls_its_own_function_pointer(run, rng):
    choices, results = rng.integers(0, 3, 70, np.int32), np.zeros(70, np.int32)
    a, b = rng.integers(-999, 999, 70, np.int32), rng.integers(-9, 9, 70, np.int32) | 1
    run("call_from_table", choices, a, b, results, grid=1, block=70)
    assert_array_equal(results, np.choose(choices, [a + b, a - b, np.trunc(a / b)]))


def test_virtual_calls_reach_objects_on_the_heap(run):
    sizes = np.arange(50, dtype=np.int32)
    expected = np.where(sizes % 3, sizes**2, sizes * (sizes + 1) // 2)
    run("virtual_areas", sizes, grid=1, block=50)
    assert_array_equal(sizes, expected)


def test_threads_build_and_free_linked_lists(run, rng):
    numbers, mirrored = rng.integers(0, 5000, (2, 40), np.uint32)
    run("binary_digits", numbers, mirrored, grid=1, block=40)
    assert mirrored.tolist() == [int(f"{number:b}"[::-1], 2) for number in numbers]


def test_a_padded_struct_is_passed_and_returned_by_value(run):
    layout = np.dtype([("degree", "i1"), ("coefficients", "f8", 4), ("shift", "i2")], align=True)
    y = np.zeros(20)
    run("slopes", np.array((3, [5, -2, 7, 3], -6), layout)[()], y, grid=1, block=20)
    assert_array_equal(y, np.polynomial.Polynomial([5, -2, 7, 3]).deriv()(np.arange(20) - 6))


def test_variables_start_out_pointing_at_one_another(run):
    results = np.zeros(12, np.int32)
    run("read_variables", results, grid=1, block=12)
    assert_array_equal(results, np.tile([400, 300, 300], 4) + np.tile([3, 5, 7, 11], 3))


def interpret(program):
    stack, top = list(range(1, 9)), 0
    for code in program:
        if code % 8 == 7 and code > 240:
            break
        x, y = stack[top], stack[top - 1]
        top = (top + {0: 1, 1: -1}.get(code % 8, 0)) % 8
        outcomes = [code, stack[top], x + y, x * (y | 1), x ^ y >> 3, ~x - code, x - code, x]
        stack[top] = outcomes[code % 8] % 2**32
    return stack[top]


def test_lanes_spread_over_a_switch(run, rng):
    programs, results = rng.integers(0, 256, (80, 60), np.uint8), np.zeros(80, np.uint32)
    run("run_programs", programs, 60, results, grid=1, block=80)
    assert results.tolist() == [interpret(program) for program in programs.tolist()]


def test_printf_formats_each_kind_of_value(run, capfd):
    run("report", np.array([0, 1.5, 0, -0.25], np.float32), grid=1, block=4)
    ctypes.CDLL(None).fflush(None)
    assert sorted(capfd.readouterr().out.splitlines()) == [
        "-1| 1.50|one |200000000|b|1.500000e+10|%",
        "-3|-0.25|zero|800000000|d|-2.500000e+09|%",
    ]


def test_inline_ptx_carries_between_instructions(run, rng):
    rows = rng.integers(0, 2**64, (50, 4), np.uint64)
    expected = [(a + c + (b + d << 64)) % 2**128 for a, b, c, d in rows.tolist()]
    run("wide_add", rows, grid=1, block=50)
    assert [low + (high << 64) for low, high in rows[:, :2].tolist()] == expected


def test_inline_ptx_has_scopes_predicates_and_addresses(run, rng):
    x, results = rng.integers(0, 2**32, 64, np.uint32), np.zeros((7, 64), np.uint32)
    run("inline_ptx", x, results, grid=1, block=64)
    lane = np.arange(64) % 32
    below, field = (1 << lane) - 1, x >> 27
    majority = (x & below) | (x & field) | (below & field)
    scanned = np.where(lane, x + np.roll(x, 1), x)
    assert_array_equal(results, [lane, below, field, majority, scanned, x[::-1], [2] * 64])


def test_cache_hints_change_nothing(run, rng):
    source, target = rng.random((2, 40, 4), np.float32)
    narrow, widened = rng.integers(-128, 128, 40, np.int8), np.zeros(40, np.int32)
    run("hinted_copy", source, target, narrow, widened, grid=1, block=40)
    assert_array_equal(target, source)
    assert_array_equal(widened, narrow)
