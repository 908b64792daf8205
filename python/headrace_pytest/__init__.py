"""The pytest plugin. It imports Headrace only for a test that takes `headrace_device`."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from headrace import Device


def _device_names() -> list[str]:
    """Each GPU, and the CPU device if it has a compiler. HEADRACE_DEVICE picks one kind."""
    import headrace as hr

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        first = hr.Device()
    if first.is_cpu:
        return ["cpu"]
    names = [f"cuda:{each.device_id}" for each in hr.Device.get_all_devices()]
    if os.environ.get("HEADRACE_DEVICE"):
        return names
    with contextlib.suppress(RuntimeError):
        hr.Device("cpu").set_current()
        hr.compile("__global__ void probe() {}")
        names.append("cpu")
    first.set_current()
    return names


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "headrace_device" in metafunc.fixturenames:
        metafunc.parametrize("headrace_device", _device_names(), indirect=True)


@pytest.fixture
def headrace_device(request: pytest.FixtureRequest) -> Iterator[Device]:
    """Each device in turn, as the current one and with the checks on."""
    import headrace as hr

    before, device = hr.Device(), hr.Device(request.param)
    device.set_current()
    was_checking = hr.set_checking(True)
    try:
        yield device
        device.sync()
    finally:
        hr.set_checking(was_checking)
        before.set_current()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A fault that the test left behind is its failure, and no error of the fixture's."""
    device = getattr(item, "funcargs", {}).get("headrace_device")
    try:
        yield
    except BaseException:
        if device is not None:
            with contextlib.suppress(Exception):
                device.sync()
        raise
    if device is not None:
        device.sync()
