import pickle
import threading

import pytest

import headrace as hr
from support import run_python


def test_a_device_has_one_object_and_is_current_once_chosen(device):
    name = "cpu" if device.is_cpu else f"cuda:{device.device_id}"
    assert hr.Device() is device is hr.Device(name) is pickle.loads(pickle.dumps(device))
    assert hr.Device(0) in hr.Device.get_all_devices()


def test_the_current_device_belongs_to_the_thread(device):
    seen = []
    thread = threading.Thread(target=lambda: seen.append(hr.Device()))
    thread.start()
    thread.join()
    assert seen == [hr.Device(0)]


def test_every_property_reads(device):
    properties = device.properties
    values = {name: getattr(properties, name) for name in dir(properties)}
    assert len(values) > 100
    assert (properties.warp_size, properties.max_threads_per_block) == (32, 1024)
    assert properties.unified_addressing is True
    assert device.arch == "{}{}".format(*device.compute_capability)
    assert len(device.uuid) == 36
    with pytest.raises(AttributeError, match="warp_sizes"):
        _ = properties.warp_sizes


def test_the_cpu_device_stands_in_for_sm_80():
    assert hr.Device("cpu").is_cpu
    assert hr.Device("cpu").arch == "80"


@pytest.mark.parametrize("which", ["gpu", "cuda:", "cuda:-1", "cpu:0", "", 4096, -1])
def test_a_device_that_does_not_exist_is_refused(which):
    with pytest.raises(ValueError, match=r"device|GPU"):
        hr.Device(which)


@pytest.mark.no_memcheck("the tool loads the real driver into each process")
def test_with_no_gpu_the_cpu_device_is_used_with_one_warning():
    script = """
        import warnings, headrace as hr
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            print(hr.Device().is_cpu, hr.Device(0).is_cpu, len(caught), caught[0].message)
    """
    output = run_python(script, HEADRACE_DEVICE=None, CUDA_VISIBLE_DEVICES="")
    assert output.startswith("True True 1 ")
    assert "HEADRACE_DEVICE=cpu" in output


@pytest.mark.no_memcheck("the tool loads the real driver into each process")
def test_a_forced_device_gives_no_warning_and_no_fallback():
    assert (
        run_python("import headrace as hr; print(hr.Device().is_cpu)", HEADRACE_DEVICE="cpu")
        == "True\n"
    )
    script = """
        import headrace as hr
        try:
            hr.Device()
        except (RuntimeError, ValueError) as error:
            print(error)
    """
    assert "NVIDIA driver" in run_python(script, HEADRACE_DEVICE="cuda", CUDA_VISIBLE_DEVICES="")
    assert "cpu or cuda" in run_python(script, HEADRACE_DEVICE="gpu")


@pytest.mark.no_memcheck("the tool loads the real driver into each process")
def test_a_broken_driver_is_an_error_and_never_a_fallback(tmp_path):
    (tmp_path / "libcuda.so.1").write_bytes(b"not a library")
    script = """
        import headrace as hr
        try:
            hr.Device()
        except hr.DeviceError as error:
            print(error)
    """
    assert "does not load" in run_python(
        script, HEADRACE_DEVICE=None, LD_LIBRARY_PATH=str(tmp_path)
    )


@pytest.mark.gpu
def test_a_call_works_in_any_context_and_leaves_it_current(device):
    import numpy as np
    from cuda.bindings import driver

    from support import kernels

    _, other = driver.cuCtxCreate(None, 0, device.device_id)
    try:
        y = hr.to_device(np.zeros(8, np.float32))
        kernels().fill(y, 3, 8, threads=8)
        assert (y.numpy() == 3).all()
        assert int(driver.cuCtxGetCurrent()[1]) == int(other)
    finally:
        driver.cuCtxDestroy(other)
