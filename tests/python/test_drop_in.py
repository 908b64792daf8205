"""What programs that were written for cuda.core expect, and cuda.core's own objects among ours."""

import ctypes
import gc
import pickle
import time
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import headrace as hr
from headrace import utils
from support import cached_per_device, delay, eventually, kernels, run_python, stalled

STORE = 'extern "C" __global__ void store(int *x, int value) { *x = value; }'
ONE = hr.LaunchConfig(grid=1, block=1)
code = cached_per_device(lambda: hr.compile(STORE))


def value_of(buffer):
    return hr.view(buffer)[:4].numpy().view("int32")[0]


def test_objects_compare_hash_and_close(device, stream):
    buffer, event = device.allocate(8), device.create_event()
    definition = hr.graph.GraphDefinition()
    twins = [
        (buffer, buffer[:]),
        (event, definition.record(event).event),
        (code().get_kernel("store"), code().get_kernel("store")),
        (stream, hr.Stream.from_handle(handle=stream.handle)),
    ]
    for one, other in twins:
        assert one is not other and {one: 1}[other] == 1 and "object at" not in repr(one)
    assert buffer != buffer[:4] and event != device.create_event()
    assert all(weakref.ref(each)() is each for each in (device, ONE, event, device.context))
    for each in buffer, event, stream:
        keyed = {each: 1}
        each.close()
        assert each.handle == 0 and keyed[each] == 1


def test_a_config_can_be_subclassed_and_has_a_priority(device, stream):
    class Urgent(hr.LaunchConfig):
        def __init__(self):
            super().__init__(
                grid=1, block=1, priority=-1, cluster_scheduling_policy_preference="SPREAD"
            )

    buffer = device.allocate(4)
    hr.launch(stream, Urgent(), code().get_kernel("store"), buffer, 5)
    hr.launch(
        stream=stream, config=ONE, kernel=hr.compile("__global__ void k() {}").get_kernel("k")
    )
    assert value_of(buffer) == 5 and pickle.loads(pickle.dumps(Urgent())).priority == -1
    with pytest.raises(ValueError, match="priority"):
        hr.LaunchConfig(grid=1, block=1, priority=1)


def test_loaded_code_takes_an_address_as_an_integer(device):
    store, buffer = hr.ObjectCode.from_cubin(code().code).get_kernel("store"), device.allocate(4)
    store(buffer.handle, np.int32(5), grid=1, block=1)
    assert value_of(buffer) == 5
    with pytest.raises(TypeError, match="typed scalar"):
        store(12345, np.int32(5), grid=1, block=1)


def test_shared_memory_can_depend_on_the_block(device):
    occupancy = code().get_kernel("store").occupancy
    assert (
        occupancy.max_potential_block_size(lambda threads: 8 * threads, 128).max_block_size == 128
    )
    assert (
        occupancy.max_potential_block_size(lambda threads: 2**20 * (threads > 64), 0).max_block_size
        == 64
    )


class Recording(hr.MemoryResource):
    def __init__(self):
        self.backing, self.freed_on = hr.Device().allocate(4), []

    def allocate(self, size, *, stream=None):
        return hr.Buffer.from_handle(self.backing.handle, size, mr=self)

    def deallocate(self, ptr, size, *, stream=None):
        self.freed_on.append(stream)


def test_memory_outlasts_its_deallocation_stream(device, stream):
    resource = Recording()
    buffer = resource.allocate(4)
    buffer.set_deallocation_stream(stream)
    with stalled(stream):
        del buffer
        assert not eventually(lambda: resource.freed_on, 0.1)
    assert eventually(lambda: resource.freed_on == [stream])


def test_many_pools_can_be_alive_at_once(device):
    options = [hr.DeviceMemoryResourceOptions(max_size=(i % 2) << 26) for i in range(1200)]
    pools = [hr.DeviceMemoryResource(device, each) for each in options]
    buffers = [pool.allocate(256) for pool in pools]
    assert pools[-1].attributes.used_mem_current == 256 and pools[0].is_handle_owned
    assert pools[0].attributes.release_threshold > 0 and not pools[0].peer_accessible_by
    with pytest.raises(MemoryError):
        pools[-1].allocate(1 << 27)
    buffers.clear()
    assert pools[-1].attributes.used_mem_current == 0


@pytest.mark.parametrize("place", ["device", "host"])
def test_virtual_memory_grows_and_stays_ordered(device, stream, place):
    resource = hr.VirtualMemoryResource(
        device, hr.VirtualMemoryResourceOptions(location_type=place)
    )
    first = resource.allocate(4)
    grown = resource.modify_allocation(first, first.size + 1)
    delay(stream)
    code().get_kernel("store")(first, 5, grid=1, block=1, stream=stream)
    first.close()
    grown[grown.size - 4 :].fill(1)
    assert value_of(grown) == 5 and grown.is_host_accessible == (place == "host")
    with pytest.raises(ValueError, match="only a whole buffer of virtual memory"):
        resource.modify_allocation(device.allocate(4), 8)


def test_pinned_memory_can_be_shared(device):
    buffer = hr.PinnedMemoryResource(hr.PinnedMemoryResourceOptions(ipc_enabled=True)).allocate(4)
    script = f"""
        import pickle, headrace as hr
        buffer = pickle.loads({pickle.dumps(buffer)!r})
        hr.compile({STORE!r}).get_kernel("store")(buffer, 5, grid=1, block=1)
        print(buffer.is_host_accessible, buffer.memory_resource.is_mapped)
    """
    assert run_python(script, device) == "True True\n"
    assert bytes(memoryview(buffer))[0] == 5


def test_batches_of_copies_and_of_hints(device, stream):
    managed = hr.ManagedMemoryResource()
    sources, targets = ([managed.allocate(4096) for _ in range(5)] for _ in range(2))
    for number, each in enumerate(sources):
        each.fill(number, stream=stream)
    utils.discard_prefetch_batch(stream, targets, device)
    utils.prefetch_batch(stream, sources, [device] * 5)
    with pytest.raises(ValueError, match="same sizes"):
        utils.copy_batch(stream, sources, [*targets[:4], managed.allocate(8)])
    delay(stream)
    utils.copy_batch(stream, sources, targets, options=utils.CopyOptions("during_api_call"))
    assert stream.is_done and [value_of(each) & 255 for each in targets] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("kind", ["host", "managed"])
def test_a_graph_allocates_other_kinds_of_memory(device, kind):
    definition, out = hr.graph.GraphDefinition(), device.allocate(4)
    node = definition.allocate(4, memory_type=kind)
    store = node.launch(ONE, code().get_kernel("store"), node.dptr, 5)
    free = store.memcpy(out, node.buffer, 4).deallocate(node.dptr)
    definition.instantiate().launch()
    assert value_of(out) == 5 and node.memory_type == kind and free.dptr == node.dptr


def test_a_graph_that_is_dropped_while_it_runs_lets_go_by_itself(device, stream):
    def callback():
        pass

    with device.create_graph_builder() as builder:
        delay(builder)
        builder.callback(callback)
    builder.complete().launch(stream)
    watched = weakref.ref(callback)
    del builder, callback
    for _ in range(1000):
        time.sleep(0.005 * bool(watched()))
    assert watched() is None


def test_a_view_takes_a_layout(device):
    whole = hr.to_device(np.arange(12, dtype="int32"))
    layout = SimpleNamespace(shape=(2, 3), strides=(1, 4), slice_offset=1)
    assert whole.view(layout).numpy().tolist() == [[1, 5, 9], [2, 6, 10]]
    with pytest.raises(ValueError, match="reaches past"):
        whole[:8].view(layout)


def test_a_host_copy_runs_in_order(device, stream):
    source, target = np.arange(4, dtype="uint8"), np.zeros(4, "uint8")
    hr.host_launch(stream, hr.HOST_COPY_FN, user_data=hr.pack_host_copy_args(target, source, 3))
    stream.sync()
    assert target.tolist() == [0, 1, 2, 0] and hr.system.get_num_devices() >= 1


def test_an_export_copies_when_it_must_or_is_asked_to(device):
    ours = hr.to_device(np.arange(6, dtype="float32").reshape(2, 3)).T
    copy = np.from_dlpack(ours, device="cpu", copy=True)
    assert (copy == ours.numpy()).all() and (np.from_dlpack(ours, device="cpu") == copy).all()
    copy[:] = 0
    twin = hr.view(ours.__dlpack__(max_version=(1, 0), copy=True))
    assert twin.ptr != ours.ptr and twin.numpy().sum() == ours.numpy().sum() == 15


def test_an_import_asks_for_no_copy(device):
    class Copies:
        def __dlpack_device__(self):
            return 1, 0

        def __dlpack__(self, *, stream=None, max_version=None, copy=None):
            if copy is False:
                raise BufferError("only as a copy")
            return np.zeros(4, "float32").__dlpack__(max_version=max_version)

    with pytest.raises(BufferError, match="only as a copy"):
        kernels().fill(Copies(), 1, 4, threads=4)


def test_a_deleter_needs_no_gil_after_a_subinterpreter(device):
    script = """
        import ctypes, sys, headrace as hr
        name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
        others = __import__(name)
        others.destroy(others.create())
        capsule = ctypes.py_object(hr.zeros(4, "int32").__dlpack__(max_version=(1, 0)))
        ctypes.pythonapi.PyCapsule_GetPointer.restype = ctypes.c_void_p
        managed = ctypes.pythonapi.PyCapsule_GetPointer(capsule, b"dltensor_versioned")
        ctypes.pythonapi.PyCapsule_SetName(capsule, used := b"used_dltensor_versioned")
        deleter = ctypes.c_void_p.from_address(managed + 16).value
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(deleter)(managed)
        del capsule
        print("deleted")
    """
    assert run_python(script, device) == "deleted\n"


@pytest.fixture
def driver():
    return pytest.importorskip("cuda.bindings.driver")


@pytest.mark.gpu
def test_handles_are_a_library_and_its_kernel(device, driver):
    store, buffer = code().get_kernel("store"), device.allocate(4)
    assert int(driver.cuLibraryGetKernel(code().handle, b"store")[1]) == store.handle
    assert hr.Kernel.from_handle(store.handle, code()) == store
    borrowed = hr.Kernel.from_handle(store.handle, signature="int*, int")
    borrowed(driver.CUdeviceptr(buffer.handle), 5, grid=1, block=1)
    assert value_of(buffer) == 5
    with pytest.raises(ValueError, match="no code to save"):
        pickle.dumps(borrowed)


@pytest.mark.gpu
@pytest.mark.parametrize("change", ["destroy", "update"])
def test_the_drivers_clone_keeps_what_a_changed_node_used(device, driver, change):
    resource, store = Recording(), code().get_kernel("store")
    definition = hr.graph.GraphDefinition()
    nodes = [definition.launch(ONE, store, resource.allocate(4), 7) for _ in range(2)]
    _, clone = driver.cuGraphClone(definition.handle)
    for node in nodes:
        node.destroy() if change == "destroy" else node.update(
            kernel=store, args=(resource.backing, 7)
        )
    gc.collect()
    assert not eventually(lambda: resource.freed_on, 0.1)
    driver.cuGraphDestroy(clone)
    assert eventually(lambda: len(resource.freed_on) == 2)


@pytest.mark.gpu
def test_cuda_cores_objects_pass_for_ours(device, stream):
    core = pytest.importorskip("cuda.core")
    core.Device().set_current()
    theirs = core.Device().create_stream()
    buffer, program = core.Device().allocate(4, stream=theirs), core.Program(STORE, "c++")
    stream.wait(theirs.record())
    kernel = program.compile("cubin").get_kernel("store")
    hr.launch(stream, core.LaunchConfig(grid=1, block=1), kernel, buffer, ctypes.c_int(5))
    stream.sync()
    assert value_of(buffer) == 5
    linked = hr.Linker(program.compile("ptx")).link("cubin")
    linked.get_kernel("store")(buffer, ctypes.c_int(6), grid=1, block=1, stream=stream)
    stream.record(core.Device().create_event()).sync()
    assert value_of(buffer) == 6


@pytest.mark.gpu
def test_a_stream_passes_to_numba(device, stream):
    array = pytest.importorskip("numba.cuda").to_device(np.arange(4), stream=stream)
    stream.sync()
    assert array.copy_to_host().tolist() == [0, 1, 2, 3] and stream.__class__ is hr.Stream
