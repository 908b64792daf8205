"""Runs each test that takes `device` on every device present.

HEADRACE_DEVICE picks one. With HEADRACE_TEST_GPU=1, a GPU must be there, and a skip is a failure.
"""

import os
import tempfile
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent
os.environ.setdefault("HEADRACE_CACHE_DIR", str(ROOT / "build" / "cache"))
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Streams that share a hardware queue wait for each other, which tests that stall one would notice.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", tempfile.gettempdir())

import headrace as hr  # noqa: E402
import support  # noqa: E402

NEEDS_GPU = os.environ.get("HEADRACE_TEST_GPU") == "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def find_devices():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        first = hr.Device()
    found = {} if first.is_cpu else {"gpu": first}
    if NEEDS_GPU and not found:
        raise pytest.UsageError("HEADRACE_TEST_GPU=1, but there is no GPU")
    if os.environ.get("HEADRACE_DEVICE") == "cuda":
        return first, found
    try:
        hr.Device("cpu").set_current()
        hr.compile("__global__ void probe() {}")
        found["cpu"] = hr.Device("cpu")
    except RuntimeError:
        if not found:
            raise
    first.set_current()
    return first, found


DEFAULT, DEVICES = find_devices()


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        only = [kind for kind in ("gpu", "cpu") if metafunc.definition.get_closest_marker(kind)]
        metafunc.parametrize("device", only or list(DEVICES), indirect=True)


def pytest_collection_modifyitems(config, items):
    absent = {"gpu", "cpu"} - set(DEVICES)
    left_out = [item for item in items if any(map(item.get_closest_marker, absent))]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if NEEDS_GPU and report.skipped:
        report.outcome = "failed"
    elif report.failed and support.IS_UNDER_MEMCHECK and support.expired_stalls:
        report.outcome = "skipped"
        report.wasxfail = "compute-sanitizer made it wait for the stream that it had stalled"
    support.expired_stalls.clear()
    return report


@pytest.fixture
def device(request):
    """Current for the length of the test, which must leave no fault behind."""
    chosen = DEVICES[request.param]
    chosen.set_current()
    yield chosen
    try:
        chosen.sync()
    finally:
        DEFAULT.set_current()


@pytest.fixture
def stream(device):
    return device.create_stream()


@pytest.fixture
def hopper(device):
    """The device, as one that runs code for sm_90a."""
    if not device.is_cpu and device.arch != "90":
        pytest.skip("the GPU is not Hopper")
    yield hr.Device("cpu:sm_90a") if device.is_cpu else device
    if device.is_cpu:
        hr.Device("cpu:sm_80")


@pytest.fixture
def checking():
    was_on = hr.set_checking(True)
    yield
    hr.set_checking(was_on)
