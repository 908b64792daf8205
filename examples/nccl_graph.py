"""An NCCL all-reduce on Headrace's buffers, captured in a graph between two kernels.

    mpiexec -n 2 python examples/nccl_graph.py

It needs CuPy, for NCCL's bindings, and a GPU for each rank. MPI only passes NCCL's id around.
"""

import numpy as np
from cupy.cuda import nccl
from mpi4py import MPI

import headrace as hr

N, LAUNCHES = 1 << 16, 3
SOURCE = r"""
__global__ void add(float *y, const float *x, float c, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += c * x[i];
}"""

world = MPI.COMM_WORLD
device = hr.Device(world.Split_type(MPI.COMM_TYPE_SHARED).rank)
device.set_current()
name = world.bcast(nccl.get_unique_id() if world.rank == 0 else None)
ranks = nccl.NcclCommunicator(world.size, name, world.rank)

add, stream = hr.compile(SOURCE).get_kernel("add"), device.create_stream()
ramp = np.arange(N, dtype=np.float32)
step = hr.to_device(ramp, stream=stream)
own, summed, total = (hr.to_device(np.zeros_like(ramp), stream=stream) for _ in range(3))

with stream.create_graph_builder() as builder:
    add(own, step, world.rank + 1, N, threads=N)
    ranks.allReduce(own.ptr, summed.ptr, N, nccl.NCCL_FLOAT32, nccl.NCCL_SUM, builder.stream.handle)
    add(total, summed, 1, N, threads=N)
graph = builder.complete()
for _ in range(LAUNCHES):
    graph.launch(stream)

expected = ramp * sum(range(world.size + 1)) * sum(range(LAUNCHES + 1))
np.testing.assert_allclose(total.numpy(), expected, rtol=1e-6)
if world.rank == 0:
    print(f"{LAUNCHES} launches on {world.size} ranks: right")
