"""test_SUBJECT.py runs the kernels of SUBJECT.cu on each device, against references of its own.

Nothing here may depend on how threads are scheduled, on whether a product is fused with a sum, or
on a function being more accurate than CUDA documents.
"""

import numpy as np
import pytest

import headrace as hr


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="module")
def modules():
    return {}


@pytest.fixture
def launch(device):
    """Launches a kernel on copies of its NumPy arguments, and copies them back afterwards."""

    def launch(kernel, *arguments, is_cooperative=False, **shape):
        stream = device.default_stream
        copies = [
            hr.to_device(a, stream=stream) if isinstance(a, np.ndarray) else a for a in arguments
        ]
        if is_cooperative:
            hr.launch(stream, hr.LaunchConfig(is_cooperative=True, **shape), kernel, *copies)
        else:
            kernel(*copies, stream=stream, **shape)
        stream.sync()
        for argument, copy in zip(arguments, copies, strict=True):
            if isinstance(argument, np.ndarray):
                argument[...] = copy.numpy()

    return launch


@pytest.fixture
def run(request, device, modules, launch):
    """Launches a kernel of this subject, by name."""
    path = request.path.with_name(request.path.stem.removeprefix("test_") + ".cu")
    if device.is_cpu not in modules:
        modules[device.is_cpu] = hr.compile(path.read_text(), include_path=str(path.parent))
    module = modules[device.is_cpu]
    return lambda name, *arguments, **shape: launch(module.get_kernel(name), *arguments, **shape)


C_TYPES = {
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
}


@pytest.fixture
def evaluate(launch):
    """Evaluates CUDA expressions of the named arrays, element by element, in one kernel.

    An array is one row for all the expressions, or a row for each. The result maps each expression
    to its values.
    """

    def evaluate(expressions, dtype, header=None, **inputs):
        shape = (len(expressions), next(iter(inputs.values())).shape[-1])
        arrays = [np.broadcast_to(array, shape).copy() for array in inputs.values()]
        parameters = [f"{C_TYPES[np.dtype(dtype).name]} *out"]
        parameters += [f"const {C_TYPES[a.dtype.name]} *all_{name}" for name, a in inputs.items()]
        lines = [
            f"#include <{header}>" if header else "",
            f"__global__ void evaluate({', '.join(parameters)}) {{",
            "int i = blockIdx.x * blockDim.x + threadIdx.x;",
            *(f"auto {name} = all_{name}[i];" for name in inputs),
            "switch (blockIdx.x) {",
            *(f"case {row}: out[i] = {text}; break;" for row, text in enumerate(expressions)),
            "}}",
        ]
        kernel, results = (
            hr.compile("\n".join(lines)).get_kernel("evaluate"),
            np.zeros(shape, dtype),
        )
        launch(kernel, results, *arrays, grid=shape[0], block=shape[1])
        return dict(zip(expressions, results, strict=True))

    return evaluate


@pytest.fixture
def check(evaluate):
    """Asserts that each expression gives exactly its expected values, and names all that do not."""

    def check(expected, dtype, header=None, **inputs):
        faults = []
        for text, values in evaluate(expected, dtype, header, **inputs).items():
            wanted = np.broadcast_to(np.array(expected[text], dtype), values.shape)
            is_right = (values == wanted) & (np.signbit(values) == np.signbit(wanted))
            for i in np.flatnonzero(~is_right & ~(np.isnan(values) & np.isnan(wanted)))[:1]:
                at = {name: array[..., i] for name, array in inputs.items()}
                faults.append(f"{text} is {values[i]!r}, not {wanted[i]!r}, at {at}")
        assert not faults, "\n".join(faults)

    return check
