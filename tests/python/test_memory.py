"""Buffers and the resources that make them."""

import numpy as np
import pytest

import headrace as hr
from support import delay, eventually, kernels, run_python, settle, stalled

MB = 10**6


class Counting(hr.MemoryResource):
    """A user's resource, over the device's pool."""

    def __init__(self):
        self.live = {}

    def allocate(self, size, *, stream):
        backing = stream.device.memory_resource.allocate(size, stream=stream)
        self.live[backing.handle] = backing
        return hr.Buffer.from_handle(backing.handle, size, mr=self, stream=stream)

    def deallocate(self, ptr, size, *, stream):
        assert self.live.pop(ptr).size == size


RESOURCES = {
    "shared pool": lambda: hr.Device().memory_resource,
    "own pool": lambda: hr.DeviceMemoryResource(hr.Device(), hr.DeviceMemoryResourceOptions()),
    "pinned": hr.PinnedMemoryResource,
    "pinned on a node": lambda: hr.PinnedMemoryResource({"numa_id": 0}),
    "legacy pinned": hr.LegacyPinnedMemoryResource,
    "managed": hr.ManagedMemoryResource,
    "user's": Counting,
}


def read(buffer, dtype="uint8"):
    return hr.view(buffer).view(dtype=dtype).numpy()


@pytest.mark.parametrize("kind", RESOURCES)
def test_a_buffer_of_any_resource_fills_slices_copies_and_is_an_argument(stream, kind):
    resource = RESOURCES[kind]()
    buffer = resource.allocate(32, stream=stream)
    assert (buffer.size, buffer.memory_resource, buffer.handle % 256) == (32, resource, 0)
    assert buffer.is_device_accessible
    assert buffer.is_host_accessible == ("pinned" in kind or kind == "managed")
    assert buffer.is_managed == (kind == "managed")
    buffer.fill(np.float32(1), stream=stream)
    kernels().fill(buffer[16:], 2, 4, threads=4, stream=stream)
    buffer[:4].copy_from(buffer[-4:], stream=stream)
    assert read(buffer.copy_to(stream=stream), "float32").tolist() == [2, 1, 1, 1, 2, 2, 2, 2]
    assert hr.empty((2, 2), "int8", resource=resource).exporting_obj.memory_resource is resource


def test_a_buffer_of_no_bytes_works(device, stream):
    nothing = device.allocate(0, stream=stream)
    nothing.fill(1)
    assert nothing.copy_to().size == device.allocate(8)[5:2].size == 0


@pytest.mark.parametrize(
    ("value", "expected"), [(7, [7] * 4), (b"\1\2", [1, 2, 1, 2]), (np.uint32(258), [2, 1, 0, 0])]
)
def test_a_fill_repeats_its_pattern(device, value, expected):
    buffer = device.allocate(4000)
    buffer.fill(value)
    assert read(buffer).tolist() == expected * 1000


def test_misuse_of_a_buffer_is_refused(device):
    buffer = device.allocate(6)
    for error, message, use in [
        (OverflowError, "0 to 255", lambda: buffer.fill(256)),
        (ValueError, "not 3", lambda: buffer.fill(b"abc")),
        (ValueError, "must divide", lambda: buffer.fill(b"abcd")),
        (ValueError, "must divide", lambda: buffer[1:5].fill(b"ab")),
        (TypeError, "a fill takes", lambda: buffer.fill(1.0)),
        (ValueError, "6 bytes to one of 4", lambda: buffer.copy_to(device.allocate(4))),
        (ValueError, "overlap", lambda: buffer[:4].copy_from(buffer[2:])),
        (TypeError, "needs an array, not bytes", lambda: buffer.copy_from(b"123456")),
        (ValueError, "step", lambda: buffer[::2]),
        (ValueError, "negative", lambda: device.allocate(-1)),
        (TypeError, "integer", lambda: device.allocate(1e6)),
        (
            ValueError,
            "not both",
            lambda: hr.Buffer.from_handle(buffer.handle, 6, Counting(), buffer),
        ),
    ]:
        with pytest.raises(error, match=message):
            use()
    buffer.close()
    buffer.close()
    with pytest.raises(ValueError, match="fill argument 1, `y`: the buffer has been closed"):
        kernels().fill(buffer, 0, 0, threads=1)


@pytest.mark.parametrize(
    "make", [lambda: hr.DeviceMemoryResource(hr.Device(), {}), lambda: hr.PinnedMemoryResource({})]
)
def test_a_pool_keeps_its_memory_reports_it_and_trims_it(device, stream, make):
    resource = make()
    buffer = resource.allocate(10 * MB, stream=stream)
    assert resource.attributes.used_mem_current >= 10 * MB
    del buffer
    settle(device)
    counts = resource.attributes
    assert counts.used_mem_current == 0
    assert min(counts.used_mem_high, counts.reserved_mem_current) >= 10 * MB
    resource.trim()
    assert counts.reserved_mem_current == 0


def test_a_new_pool_starts_empty_after_others_were_dropped_in_use(device):
    for _ in range(20):
        pool = hr.DeviceMemoryResource(device, {})
        counts = pool.attributes
        assert (counts.reserved_mem_current, counts.used_mem_high) == (0, 0)
        delay(device.default_stream, 0.003)
        pool.allocate(MB).fill(1)
        del pool, counts
        device.default_stream.sync()


def test_pinned_memory_is_reused_but_only_once_work_on_it_is_done(stream):
    resource = hr.PinnedMemoryResource({})
    address = resource.allocate(5000).handle
    buffer = resource.allocate(5100)
    spare = resource.allocate(5000)
    assert buffer.handle == address
    spare.close()
    with stalled(stream):
        buffer.fill(1, stream=stream)
        buffer.close()
        other = resource.allocate(5000)
        assert other.handle != address
    stream.sync()
    assert resource.allocate(5000).handle == address


def test_a_full_pool_waits_for_its_pending_frees(device, stream):
    pool, other = hr.DeviceMemoryResource(device, {"max_size": 100 * MB}), device.create_stream()
    first = pool.allocate(60 * MB, stream=stream)
    delay(stream, 0.1)
    kernels().fill(first, 1, 1, threads=1, stream=stream)
    del first
    assert pool.allocate(80 * MB, stream=other).size == 80 * MB


@pytest.mark.parametrize("kind", ["device", "pinned"])
def test_out_of_memory_says_how_much_and_is_survived(device, kind):
    options = {"max_size": 64 << 20}
    resource = (
        hr.DeviceMemoryResource(device, options)
        if kind == "device"
        else hr.PinnedMemoryResource(options)
    )
    held = resource.allocate(1 << 20)
    with pytest.raises(
        MemoryError, match=r"200000000 bytes requested, with 1048576 used and \d+ reserved"
    ):
        resource.allocate(200 * MB)
    held.fill(1)
    assert resource.allocate(MB).size == MB


@pytest.mark.parametrize("size", [2**42, 2**63 - 1])
def test_more_than_the_device_has_is_refused(device, size):
    for resource in (device.memory_resource, hr.ManagedMemoryResource()):
        with pytest.raises(MemoryError, match=f"{size} bytes requested"):
            resource.allocate(size)
    with pytest.raises(OverflowError, match="does not fit"):
        hr.empty((size, size), "float32")


@pytest.mark.cpu
def test_without_pools_allocation_falls_back_by_itself(device):
    assert device.memory_resource.is_stream_ordered
    script = """
        import numpy as np, headrace as hr
        from support import *
        device = hr.Device()
        pool, stream = hr.DeviceMemoryResource(device, {"max_size": 100}), device.create_stream()
        y, x = hr.empty(8, "float32"), hr.empty(15, "float32", resource=pool)
        delay(stream)
        kernels().fill(x, 3, 8, threads=8, stream=stream)
        kernels().copy(y, x, 8, threads=8, stream=stream)
        del x
        pool.allocate(80)
        print(device.properties.memory_pools_supported, pool.is_stream_ordered, y.numpy().sum())
    """
    assert run_python(script, device, HEADRACE_CPU_POOLS="0") == "False False 24.0\n"


def test_managed_memory_takes_hints(device, stream):
    buffer = hr.ManagedMemoryResource({"preferred_location": -1}).allocate(1 << 16)
    assert (buffer.preferred_location, buffer.read_mostly, set(buffer.accessed_by)) == (
        hr.Host(),
        False,
        set(),
    )
    buffer.preferred_location = device
    buffer.accessed_by.add(device)
    buffer.accessed_by.add(hr.Host())
    assert (buffer.preferred_location, set(buffer.accessed_by)) == (device, {device, hr.Host()})
    buffer.accessed_by = [device]
    buffer.preferred_location, buffer.read_mostly = None, True
    assert (buffer.preferred_location, buffer.read_mostly, set(buffer.accessed_by)) == (
        None,
        True,
        {device},
    )
    memoryview(buffer)[:2] = b"hi"
    buffer.prefetch(device, stream=stream)
    assert bytes(memoryview(buffer)[:2]) == b"hi"
    assert buffer.last_prefetch_location == device
    with pytest.raises(ValueError, match="no place"):
        hr.ManagedMemoryResource({"preferred_location_type": "device"})
    with pytest.raises(ValueError, match="only managed memory"):
        hr.ManagedBuffer.from_handle(device.allocate(8).handle, 8).prefetch(device)


def test_a_registered_array_is_pinned_where_it_is_until_its_buffer_goes(device, stream):
    host = np.zeros(1 << 16, np.float32)
    for value in (1, 2):
        with hr.register(host) as buffer:
            assert (buffer.handle, buffer.owner is host) == (host.ctypes.data, True)
            assert hr.view(host[5:]).is_device_accessible
            kernels().fill(buffer, value, host.size, threads=host.size, stream=stream)
            stream.sync()
            assert (host == value).all()
            with pytest.raises(ValueError, match="pinned already"):
                hr.register(host[8:])
    assert eventually(lambda: not hr.view(host).is_device_accessible)
    with hr.register(host[:1024]):
        assert not hr.view(host).is_device_accessible
    with pytest.raises(ValueError, match="C-contiguous"):
        hr.register(host[::2])


def test_a_users_resource_can_be_the_devices_and_is_told_when_work_is_done(device, stream):
    resource, before = Counting(), device.memory_resource
    device.memory_resource = resource
    try:
        assert device.memory_resource is resource
    finally:
        device.memory_resource = before
    array = hr.empty(8, "float32", resource=resource)
    with stalled(stream):
        kernels().fill(array, 1, 8, threads=8, stream=stream)
        del array
        assert len(resource.live) == 1
    assert eventually(lambda: not resource.live)


def test_a_users_resource_that_misbehaves_is_refused(device):
    class Short(hr.MemoryResource):
        def allocate(self, size, *, stream):
            return device.allocate(size - 1)

    with pytest.raises(ValueError, match="gave 3 bytes when asked for 4"):
        hr.empty(1, "int32", resource=Short())
    with pytest.raises(NotImplementedError, match="must define allocate"):
        hr.empty(1, "int32", resource=hr.MemoryResource())
    with pytest.raises(TypeError, match="a MemoryResource is needed"):
        hr.empty(1, "int32", resource="pinned")
