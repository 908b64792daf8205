"""No work, failure or object is lost at an exit, an interrupt or a collection."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import headrace as hr
from support import delay, eventually, finish_python, kernels, needs_nvidias_compilers, run_python

START = """
        import os, signal, sys, threading, time, headrace as hr, support
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        stream = hr.Device().create_stream()
        support.kernels()
"""


@pytest.mark.parametrize("how", ["main", "spawn", "fork"])
def test_queued_work_runs_before_a_process_ends(device, tmp_path, how):
    (tmp_path / "job.py").write_text(
        "import headrace as hr, support\n"
        "def job():\n"
        """    code = hr.compile('__global__ void hi() { printf("kernel "); }')\n"""
        "    hello = code.get_kernel('hi')\n"
        "    stream = hr.Device().create_stream()\n"
        "    support.delay(stream, 0.2)\n"
        "    hello(grid=1, block=1, stream=stream)\n"
        "    hr.host_launch(stream, lambda: print('host ', flush=True))\n"
    )
    script = f"""
        import multiprocessing, sys
        sys.path.insert(0, {str(tmp_path)!r})
        from job import job
        if {how!r} == "main":
            job()
        else:
            multiprocessing.get_context({how!r}).Process(target=job).start()
    """
    assert sorted(run_python(script, device).split()) == ["host", "kernel"]


def test_a_forked_child_waits_for_none_of_its_parents_work(device):
    script = f"""{START}
        import warnings
        warnings.simplefilter("ignore")
        support.delay(stream, 1.5)
        if not os.fork():
            sys.exit(0)
        print(os.wait()[1], stream.is_done)
    """
    assert run_python(script, device) == "0 False\n"


def test_a_fault_that_no_one_heard_of_is_printed_at_exit(device):
    script = f"""{START}
        hr.compile("__global__ void bad() {{ __trap(); }}").get_kernel("bad")(threads=1)
    """
    assert "failed, and no sync reported it" in finish_python(script, device)[2]


@pytest.mark.parametrize("limit", ["0.2", "2.5"])
def test_work_that_outlasts_the_limit_is_dropped_with_a_failure(device, limit):
    script = f"""{START}
        support.delay(stream, 60)
    """
    status, _, errors = finish_python(script, device, HEADRACE_EXIT_TIMEOUT=limit)
    assert status == 1 and "was dropped" in errors
    assert ("is awaited" in errors) == (limit == "2.5")


@pytest.mark.parametrize(
    "call",
    ["stream.sync()", "x.numpy()", "while True: support.kernels().fill(x, 7, 1, threads=1)"],
    ids=["sync", "numpy", "full queue"],
)
def test_an_interrupt_ends_only_the_wait(device, call):
    script = f"""{START}
        x = hr.zeros(1, "float32", stream=stream)
        with support.stalled(stream):
            x.fill(7)
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                {call}
            except KeyboardInterrupt:
                print(stream.is_done)
        print(x.numpy()[0])
    """
    assert run_python(script, device) == "False\n7.0\n"


@pytest.mark.parametrize("arch", [None, pytest.param("sm_90", marks=needs_nvidias_compilers)])
def test_an_interrupt_ends_a_compile(device, arch):
    script = f"""{START}
        text = "".join(f"__global__ void k{{i}}(double *x) {{{{ *x = pow(sin(*x), x[{{i}}]); }}}}"
                       for i in range(3000))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            hr.compile(text, no_cache=True, arch={arch!r})
        except KeyboardInterrupt:
            print(threading.active_count(), flush=True)
            os._exit(0)
    """
    assert run_python(script, device) == "1\n"


def test_a_host_functions_failure_reaches_only_those_who_depend_on_it(device, stream):
    x, y, other = hr.zeros(4, "float32"), hr.zeros(4, "float32"), device.create_stream()
    with device.create_graph_builder() as builder:
        builder.callback(lambda: 1 / 0)
    builder.complete().launch(stream)
    x.fill(1, stream=stream)
    y.fill(2, stream=other)
    assert eventually(lambda: stream.is_done)
    other.sync()
    assert y.numpy()[0] == 2
    with pytest.raises(ZeroDivisionError):
        x.numpy()


class Model:
    def log(self):
        self.calls.append(1)


def tie(device, model, how):
    if how == "buffer":
        return hr.Buffer.from_handle(model.weights.ptr, 16, owner=model)
    if how == "view":
        model.array = np.zeros(4)
        model.__array_interface__ = model.array.__array_interface__
        return hr.view(model)
    with device.create_graph_builder() as builder:
        kernels().fill(model.weights, 1, 4, threads=4)
        builder.callback(model.log) if how == "callback" else builder.attach(model)
    return builder.complete()


@pytest.mark.parametrize("how", ["callback", "attachment", "buffer", "view"])
def test_an_object_that_holds_what_holds_it_is_collected(device, how):
    model = Model()
    model.weights = hr.zeros(4, "float32")
    model.own = tie(device, model, how)
    alive = weakref.ref(model)
    del model
    assert eventually(lambda: (device.sync(), gc.collect(), alive() is None)[2])


def test_but_not_while_queued_work_needs_it(device, stream):
    model, calls = Model(), []
    model.weights, model.calls = hr.zeros(4, "float32"), calls
    model.own = tie(device, model, "callback")
    delay(stream, 0.5)
    model.own.launch(stream)
    del model
    gc.collect()
    stream.sync()
    assert calls == [1]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_of_a_kernel_has_the_values_that_the_host_gave_its_variables(device, clone):
    code = hr.compile(
        "__constant__ float gain[2]; __global__ void read(float *x) { *x = gain[1]; }"
    )
    code.get_global("gain").copy_from(np.array([3, 7], "float32"))
    x = hr.zeros(1, "float32")
    clone(clone(code.get_kernel("read")))(x, threads=1)
    assert x.numpy()[0] == 7
