"""Graphs that kernels launch, other libraries' work in graphs, and the example. What could fault on
a GPU runs in a process of its own."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import headrace as hr
from graph_support import SHAPE, N, arithmetic, floats, value_of
from headrace.graph import GraphDefinition
from support import ROOT, run_python


def test_a_kernel_launches_graphs(device):
    script = '''
    import numpy as np, headrace as hr
    from graph_support import ONE, SHAPE, arithmetic, floats, integer, value_of
    from headrace.graph import GraphDefinition

    code = hr.compile("""
    __global__ void start(cudaGraphExec_t now, cudaGraphExec_t last, int *result) {
        *result = cudaGraphLaunch(last, cudaStreamGraphTailLaunch);
        *result += cudaGraphLaunch(now, cudaStreamGraphFireAndForget);
    }
    __global__ void again(int *left) {
        if (--*left > 0) cudaGraphLaunch(cudaGetCurrentGraphExec(), cudaStreamGraphTailLaunch);
    }""")
    k, y, result, left = arithmetic(), floats(1), integer(-1), integer(4)
    stream = hr.Device().create_stream()
    options = {"device_launch": True, "upload_stream": stream}
    now = GraphDefinition().launch(SHAPE, k.add, y, 2).graph.instantiate(options)
    last = GraphDefinition().launch(SHAPE, k.scale, y, 10).graph.instantiate(options)
    node = GraphDefinition().launch(ONE, code.get_kernel("start"), now, last, result)
    del now, last
    node.graph.instantiate().launch(stream)
    print(value_of(y), value_of(result))

    node = GraphDefinition().launch(SHAPE, k.add, y, 1).launch(ONE, code.get_kernel("again"), left)
    node.graph.instantiate(options).launch(stream)
    print(value_of(y))
    '''
    assert run_python(script, device).split() == ["30.0", "0", "34.0"]


def test_a_change_reaches_a_graph_that_a_kernel_launches(device):
    script = '''
    import headrace as hr
    from graph_support import ONE, SHAPE, arithmetic, floats, value_of
    from headrace.graph import GraphDefinition
    from support import delay

    start = hr.compile("""__global__ void start(cudaGraphExec_t graph) {
        cudaGraphLaunch(graph, cudaStreamGraphFireAndForget);
    }""").get_kernel("start")
    old, new, stream = floats(), floats(), hr.Device().create_stream()
    node = GraphDefinition().launch(SHAPE, arithmetic().add, old, 1)
    inner = node.graph.instantiate({"device_launch": True, "upload_stream": stream})
    outer = GraphDefinition().launch(ONE, start, inner).graph.instantiate()
    for change in (lambda: None), (lambda: inner.rebind(old, new)), inner[node].disable:
        change()
        delay(stream)
        outer.launch(stream)
        print(value_of(new), value_of(old))
        stream.sync()
    '''
    assert run_python(script, device).splitlines() == ["0.0 1.0", "1.0 1.0", "1.0 1.0"]


def test_a_graph_for_device_launch_refuses_a_callback(device):
    definition = (
        GraphDefinition().launch(SHAPE, arithmetic().add, floats(), 1).callback(print).graph
    )
    with pytest.raises(ValueError, match=r"node 1 \(callback\): a graph for device launch"):
        definition.instantiate({"device_launch": True})


@pytest.mark.parametrize("is_captured", [False, True])
def test_a_cooperative_kernel_syncs_its_grid(device, is_captured):
    script = f'''
    import numpy as np, headrace as hr
    kernel = hr.compile("""
    #include <cooperative_groups.h>
    __global__ void count(int *y) {{
        atomicAdd(y, 1);
        cooperative_groups::this_grid().sync();
        if (!threadIdx.x) y[1 + blockIdx.x] = *(volatile int *)y;
    }}""").get_kernel("count")
    y = hr.to_device(np.zeros(3, np.int32))
    config = hr.LaunchConfig(grid=2, block=32, is_cooperative=True)
    with hr.Device().create_graph_builder() as builder:
        if {is_captured}:
            hr.launch(builder, config, kernel, y)
    if not {is_captured}:
        builder.graph_definition.launch(config, kernel, y)
    graph, other = builder.complete(), hr.to_device(np.ones(3, np.int32))
    graph.launch()
    graph.rebind(y, other)
    graph.launch()
    print(*y.numpy(), *other.numpy())
    '''
    assert run_python(script, device) == "64 64 64 65 65 65\n"


@pytest.mark.gpu
def test_a_kernel_node_keeps_its_cluster_through_a_rebind(device, stream):
    if int(device.arch) < 90:
        pytest.skip("clusters need sm_90")
    source = '__global__ void size(int *y) { asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(*y)); }'
    old, new = (hr.to_device(np.zeros(1, np.int32)) for _ in range(2))
    config = hr.LaunchConfig(grid=3, cluster=2, block=1)
    node = GraphDefinition().launch(config, hr.compile(source).get_kernel("size"), old)
    node.update(config=node.config)
    graph = node.graph.instantiate()
    graph.launch(stream)
    graph.rebind(old, new)
    graph.launch(stream)
    assert (node.grid, value_of(old), value_of(new)) == ((6, 1, 1), 2, 2)


@pytest.mark.gpu
@pytest.mark.parametrize("infers", [False, True])
def test_pytorch_and_cublas_are_captured_beside_our_kernels(device, stream, infers):
    import torch

    add, theirs = arithmetic().add, torch.cuda.ExternalStream(stream.handle)
    with torch.cuda.stream(theirs):
        a, b, c = (torch.zeros(8, 8, device="cuda") for _ in range(3))
        torch.mm(a, b, out=c)  # so that cuBLAS has its workspace
        with stream.create_graph_builder(infer_dependencies=infers) as builder:
            add(a, 2, grid=1, block=N)
            add(b, 3, grid=1, block=N)
            torch.mm(a, b, out=c)
            c.mul_(2)
            add(c, 1, grid=1, block=N)
        graph = builder.complete()
        graph.launch(stream)
        assert c.unique().tolist() == [97]
    assert str(builder).count("foreign") >= 2
    with pytest.raises(ValueError, match="another library"):
        graph.rebind(a, torch.zeros_like(a))


@pytest.mark.gpu
def test_our_launches_are_captured_in_a_pytorch_graph(device):
    import torch

    y, graph = torch.zeros(N, device="cuda"), torch.cuda.CUDAGraph()
    x = floats(2)
    with torch.cuda.graph(graph):
        y.add_(1)
        hr.compile(
            "__global__ void times(float *y, const float *x) { y[threadIdx.x] *= *x; }"
        ).get_kernel("times")(y, x, grid=1, block=N)
    del x
    floats(50)
    graph.replay()
    graph.replay()
    assert y.unique().tolist() == [6]


@pytest.mark.gpu
def test_the_first_allocation_and_load_leave_another_librarys_global_capture_whole(device):
    script = """
    import ctypes, headrace as hr
    from graph_support import SHAPE, N, arithmetic
    driver = ctypes.CDLL("libcuda.so.1")
    context, theirs, graph = (ctypes.c_void_p() for _ in range(3))
    non_blocking, global_mode = 1, 0
    print(
        driver.cuInit(0),
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0),
        driver.cuCtxSetCurrent(context),
        driver.cuStreamCreate(ctypes.byref(theirs), non_blocking),
        driver.cuStreamBeginCapture_v2(theirs, global_mode),
    )
    stream = hr.Device().create_stream()
    y = hr.empty(N, "float32", stream=stream)
    others = [kind().allocate(64) for kind in (hr.PinnedMemoryResource, hr.ManagedMemoryResource)]
    hr.launch(stream, SHAPE, arithmetic().add, y, 1)
    print(driver.cuStreamEndCapture(theirs, ctypes.byref(graph)))
    """
    assert run_python(script, device).split() == ["0"] * 6


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("broken", "stuck"),
    [("0", ""), ("1", ""), ("2", ""), ("01", "0"), ("02", "0"), ("12", "1"), ("all", "01")],
)
def test_a_capture_that_another_library_breaks_is_reported(device, broken, stuck):
    """The digits are depths: 0 is the graph, 1 its body, and 2 the body within that."""
    script = f"""
    import contextlib, ctypes, headrace as hr, pytest
    from graph_support import SHAPE, arithmetic, floats, value_of
    add, y, device = arithmetic().add, floats(), hr.Device()
    driver, broken, stuck = ctypes.CDLL("libcuda.so.1"), {broken!r}, {stuck!r}
    device.set_current()
    with pytest.raises(RuntimeError, match="lost"), contextlib.ExitStack() as blocks:
        builders = [blocks.enter_context(device.create_stream().create_graph_builder())]
        for _ in range(2):
            body = builders[-1].if_then(builders[-1].create_condition(1))
            builders.append(blocks.enter_context(body))
        hr.launch(body, SHAPE, add, y, 5)
        streams = {{str(depth): each.stream for depth, each in enumerate(builders)}}
        if broken == "all":
            driver.cuCtxSynchronize()
        for depth in set(broken) & set(streams):
            driver.cuStreamSynchronize(ctypes.c_void_p(streams[depth].handle))
    assert not builders[0].graph_definition.is_valid
    for depth in set(streams) - set(stuck):
        hr.launch(streams[depth], SHAPE, add, y, 1)
        streams[depth].sync()
    for depth in stuck:
        with pytest.raises(RuntimeError, match="capture"):
            hr.launch(streams[depth], SHAPE, add, y, 50)
    if stuck:
        with pytest.raises(RuntimeError, match="sync streams instead"):
            device.sync()
    print(value_of(y), driver.cuCtxSynchronize() != 0)
    """
    # The C library then overwrites what is freed, so that the driver crashes if it uses that.
    poison = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    assert run_python(script, device, **poison) == f"{3.0 - len(stuck)} {bool(stuck)}\n"


@pytest.mark.conditional
def test_conjugate_gradient_solves_a_matrix_market_file(device, tmp_path):
    factor = scipy.sparse.random(300, 300, 0.02, random_state=1)
    path, example = tmp_path / "system.mtx", ROOT / "examples" / "conjugate_gradient.py"
    scipy.io.mmwrite(path, factor @ factor.T + 0.1 * scipy.sparse.identity(300))
    script = f"""
    import runpy, sys
    sys.argv[1:] = [{str(path)!r}]
    runpy.run_path({str(example)!r}, run_name="__main__")
    """
    output = run_python(script, device)
    assert "while condition 0" in output
    assert float(output.split()[-1]) < 1e-8
