"""Contexts, and shares of a device."""

import pytest

import headrace as hr
from support import delay, kernels, run_python

WHERE = """__global__ void where(int *seen) {
    int sm; asm("mov.u32 %0, %%smid;" : "=r"(sm)); seen[sm] = 1; __nanosleep(10000);
}"""


def green_contexts(device):
    groups, _ = device.resources.sm.split(hr.SMResourceOptions(count=[1, 1]))
    queues = device.resources.workqueue
    queues.configure(hr.WorkqueueResourceOptions("green_ctx_balanced", 2))
    return [device.create_context(hr.ContextOptions([each, queues])) for each in groups]


def test_a_split_accounts_for_every_sm(device):
    whole = device.resources.sm
    groups, rest = whole.split(hr.SMResourceOptions(count=[whole.min_partition_size] * 2))
    assert sum(each.sm_count for each in [*groups, rest]) == device.properties.multiprocessor_count
    assert whole.split(hr.SMResourceOptions())[0][0].sm_count > whole.sm_count // 2
    with pytest.raises(ValueError, match="cannot be split again"):
        groups[0].split(hr.SMResourceOptions(count=1))
    with pytest.raises(ValueError, match="one SMResource"):
        device.create_context()


def test_work_on_green_streams_is_ordered_like_any(device):
    first, second = (each.create_stream() for each in green_contexts(device))
    x, y = hr.zeros(4, "float32", stream=first), hr.zeros(4, "float32")
    delay(first)
    kernels().fill(x, 3, 4, threads=4, stream=first)
    kernels().copy(y, x, 4, threads=4, stream=second)
    device.sync()
    assert second.is_done and (y.numpy() == 3).all()
    assert first.context.is_green and first.context != second.context != device.context
    assert first.resources.sm.sm_count == device.resources.sm.min_partition_size


@pytest.mark.gpu
def test_two_green_contexts_have_their_own_sms(device):
    where, used = hr.compile(WHERE).get_kernel("where"), []
    for context in green_contexts(device):
        seen = hr.zeros(256, "int32")
        where(seen, grid=4096, block=256, stream=context.create_stream())
        used.append(set(seen.numpy().nonzero()[0]))
        assert len(used[-1]) == context.resources.sm.sm_count
    assert not used[0] & used[1]


def test_a_current_context_makes_the_devices_streams(device):
    context = green_contexts(device)[0]
    previous = device.set_current(context)
    try:
        assert device.context == context == device.create_stream().context
        assert hr.zeros(1, "int32").numpy() == 0
        with pytest.raises(RuntimeError, match="is current"):
            context.close()
    finally:
        assert device.set_current(previous) == context
    assert device.context == previous == device.create_event().context
    assert not device.create_stream().context.is_green
    context.close()
    assert context.handle is None


@pytest.mark.gpu
def test_a_stream_of_a_second_context_is_refused_with_the_cause(device):
    script = """
        import headrace as hr
        from cuda.bindings import driver
        hr.Device().set_current()
        driver.cuCtxCreate(None, 0, 0)
        try:
            hr.Stream.from_handle(driver.cuStreamCreate(0)[1])
        except ValueError as error:
            print(error)
    """
    assert "a context from cuCtxCreate" in run_python(script, device)


@pytest.mark.gpu
def test_a_fork_after_another_library_started_cuda_is_named(device):
    script = """
        import ctypes, os
        ctypes.CDLL("libcuda.so.1").cuInit(0)
        if os.fork():
            os.wait()
        else:
            import headrace as hr
            try:
                hr.Device()
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
    """
    assert "a fork of a process" in run_python(script, device, PYTHONWARNINGS="ignore")
