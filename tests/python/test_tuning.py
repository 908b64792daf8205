"""Timing and tuning, which never change a result."""

import numpy as np
import pytest

import headrace as hr
from support import delay, finish_python, kernels

# Each block waits for NAP milliseconds, so that the winner is known.
SOURCE = r"""
#ifndef TILE
#define TILE 1
#endif
#ifndef NAP
#define NAP 0
#endif
static_assert(TILE != 3, "no threes");
__device__ void nap() { for (int i = 0; i < NAP; i++) __nanosleep(1000000); }
template <class T> __global__ void add(float a, const T *x, T *y, int n) {
    nap();
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * TILE;
    for (int i = first; first + TILE <= n && i < first + TILE; i++) y[i] += a * x[i];
}
template <int STEP> __global__ void step(int *y) { *y += STEP > 0; }
struct Hidden { float *y; };
__global__ void in_struct(Hidden target) { *target.y = 1; }
__global__ void in_table(const long long *table) { *(float *)*table = 1; }
__global__ void by_address(float *y) { *y = 1; }
"""
FAST_IS_WRONG = [{"TILE": 1, "NAP": 6}, {"TILE": 1, "NAP": 3}, {"TILE": 4, "NAP": 0}]


def tuned(space, name="add", **options):
    options.setdefault("launch", lambda c, a, x, y, n: {"threads": n, "block": 64})
    return hr.autotune(SOURCE, name, space=space, **options)


def arrays(n, dtype="float32"):
    return hr.to_device(np.arange(n, dtype=dtype)), hr.to_device(np.ones(n, dtype))


@pytest.fixture(autouse=True)
def winners(tmp_path, monkeypatch):
    monkeypatch.setattr(hr._core, "cache_folder", lambda: str(tmp_path))


def test_a_kernel_is_timed_on_copies(device):
    x, y = arrays(1000)
    timing = hr.benchmark(kernels().saxpy, 2, x, y=y, n=1000, threads=1000)
    assert (y.numpy() == 1).all()
    assert timing.spread >= 0 and timing.bandwidth == pytest.approx(8000 / timing.median)
    assert "GB/s" in str(timing) and ("peak" in str(timing)) != device.is_cpu


def test_a_function_and_a_graph_are_timed_on_whichever_stream_has_the_work(device, stream):
    assert hr.benchmark(lambda: delay(stream, 0.01)).median >= 0.01
    with device.create_graph_builder() as builder:
        delay(builder.stream, 0.01)
    timing = hr.benchmark(builder.complete())
    assert timing.median >= 0.01 and timing.bandwidth is None
    with pytest.raises(ZeroDivisionError):
        hr.benchmark(lambda: 1 / 0)


def test_the_fastest_wins_and_the_data_is_changed_once(device):
    add = tuned({"TILE": [1, 3], "NAP": [4, 0]})
    x, y = arrays(16)
    add(2, x, y, 16)
    assert y.numpy().tolist() == list(range(1, 33, 2))
    assert add.best == {"TILE": 1, "NAP": 0}
    assert [each.time is None for each in add.results] == [False, False, True, True]
    assert "no threes" in add.results[2].error and "no threes" in str(add.results)


def test_arguments_that_alias_still_do(device):
    source = "__global__ void k(const int *x, int *y) { y[0] = 5; y[1] = READ; }"
    space = {"READ": ["*(volatile int *)&x[1]", "5", "4 + 1"]}
    kernel, y = hr.autotune(source, "k", space, {"grid": 1, "block": 1}), hr.zeros(3, "int32")
    kernel(y, y[1:])
    assert y.numpy().tolist() == [0, 5, 5] and not any(each.error for each in kernel.results)


def test_a_candidate_whose_output_differs_is_reported_and_never_wins(device):
    add = tuned(FAST_IS_WRONG[::-1])
    x, y = arrays(6)
    with pytest.warns(RuntimeWarning, match="1 of 3 candidates give another output"):
        add(1, x, y, 6)
    assert y.numpy().tolist() == [1, 2, 3, 4, 5, 6]
    assert add.best["NAP"] == 3 and "differs" in add.results[0].error


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_rounding_is_no_difference_unless_the_tolerances_say_so(device, dtype):
    source = """#include <cuda_bf16.h>
    #include <cuda_fp16.h>
    template <class T> __global__ void k(T *y) { y[0] = T(1.0 + ERROR); y[1] = T(NAN); }"""
    step = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-20, "float64": 2**-50}[dtype]
    space, y = {"ERROR": [0, repr(step)]}, hr.zeros(2, dtype)
    lenient = hr.autotune(source, "k", space, {"threads": 1})
    lenient(y)
    assert not any(each.error for each in lenient.results)
    with pytest.warns(RuntimeWarning):
        hr.autotune(source, "k", space, {"threads": 1}, rtol=0, atol=0, no_cache=True)(y)


def test_a_candidate_that_cannot_launch_or_overruns_is_skipped(device):
    source = "__global__ void k(int *y) { y[AT] = 1; }"
    space = [{"AT": 0, "B": 2048}, {"AT": 9, "B": 1}, {"AT": 0, "B": 1}]
    kernel = hr.autotune(source, "k", space, lambda c, y: {"grid": 1, "block": c["B"]})
    kernel(hr.zeros(4, "int32"))
    assert "block" in kernel.results[0].error and "out" in kernel.results[1].error
    assert kernel.best == space[2]


def test_a_stored_winner_is_checked_at_each_new_shape(device):
    first = tuned(FAST_IS_WRONG)
    first(1, *arrays(8), 8)
    assert first.best["TILE"] == 4
    again = tuned(FAST_IS_WRONG)
    again(1, *arrays(8), 8)
    assert again.results == first.results
    x, y = arrays(7)
    with pytest.warns(RuntimeWarning):
        again(1, x, y, 7)
    assert y.numpy().tolist() == [1, 2, 3, 4, 5, 6, 7] and again.best["TILE"] == 1
    filtered = tuned(FAST_IS_WRONG, where=lambda c, a, x, y, n: n % c["TILE"] == 0)
    for n in 16, 15:
        filtered(1, *arrays(n), n)
    assert filtered.best["TILE"] == 1 and "where" in filtered.results[2].error


def test_a_known_call_asks_nothing_again_and_can_be_captured(device, stream):
    asked = []
    add = tuned({"TILE": [1, 2]}, launch=lambda c, a, x, y, n: asked.append(n) or {"threads": n})
    x, y = arrays(4)
    with device.create_graph_builder(), pytest.raises(RuntimeError, match="before the capture"):
        add(1.0, x, y, 4)
    add(0.0, x, y, 4)
    asked.clear()
    add(1.0, x, n=4, y=y, stream=stream)
    with device.create_graph_builder() as builder:
        add(2.0, x, y, 4)
    builder.complete().launch(stream)
    assert y.numpy().tolist() == [1, 4, 7, 10] and not asked
    with pytest.raises(TypeError, match="gets its shape"):
        add(1.0, x, y, 4, threads=4)


def test_a_float_that_shapes_the_launch_is_followed(device):
    add = tuned({"TILE": [1]}, launch=lambda c, a, x, y, n: {"grid": 1, "block": int(a)})
    x, y = arrays(4)
    add(2.0, x, y, 4), add(4.0, x, y, 4)
    assert y.numpy().tolist() == [1, 7, 9, 13]


def test_a_name_may_hold_a_templates_arguments(device):
    step, y = (
        tuned({"STEP": [1, 2]}, "step<{STEP}>", launch={"grid": 1, "block": 1}),
        hr.zeros(1, "i4"),
    )
    step(y)
    assert y.numpy()[0] == 1 and not any(each.error for each in step.results)


@pytest.mark.parametrize(
    ("name", "parameter"), [("in_struct", "target"), ("in_table", "table"), ("by_address", "y")]
)
def test_memory_that_cannot_be_copied_is_refused(device, name, parameter):
    y = hr.zeros(1, "float32")
    words = np.array([y.ptr])
    argument = {"in_struct": words.tobytes(), "in_table": hr.to_device(words)}.get(name, y.ptr)
    with pytest.raises(ValueError, match=f"`{parameter}`.* cannot be copied"):
        tuned({"TILE": [1]}, name, launch={"threads": 1})(argument)
    with pytest.raises(ValueError, match=f"`{parameter}`"):
        hr.benchmark(hr.compile(SOURCE).get_kernel(name), argument, threads=1)
    assert y.numpy()[0] == 0


def test_a_kernel_that_writes_a_variable_is_refused(device):
    count = hr.compile("__device__ int calls; __global__ void k() { calls++; }").get_kernel("k")
    with pytest.raises(ValueError, match="`calls`"):
        hr.benchmark(count, threads=1)


def test_the_plugin_fails_a_test_for_what_it_left_behind(device, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\n"
        "def test_plain(): pass\n"
        "def test_checked(headrace_device):\n"
        "    assert sys.modules['headrace'].set_checking(True)\n"
        "def test_fault(headrace_device):\n"
        "    code = sys.modules['headrace'].compile('__global__ void k() { __trap(); }')\n"
        "    code.get_kernel('k')(threads=1)\n"
    )
    (tmp_path / "test_other.py").write_text(
        "import sys\ndef test_untouched(): assert 'headrace' not in sys.modules\n"
    )
    script = f"""
        import os, pytest
        os.chdir({str(tmp_path)!r})
        for name in "test_other.py", "test_it.py":
            pytest.main(["-q", "-p", "headrace_pytest", "-p", "no:cacheprovider", name])
    """
    output = finish_python(script, device, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")[1]
    assert "\n1 passed" in output and "1 failed, 2 passed" in output
    assert "FAILED test_it.py::test_fault" in output
