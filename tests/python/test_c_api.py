"""Native code shares the package's kernels and streams through a capsule."""

import ctypes
import subprocess
import sysconfig

import numpy as np
import pytest

import headrace as hr
from support import ROOT, kernels

SOURCE = """
#include <Python.h>
#include <headrace/python.h>
int fill(PyObject *kernel_object, PyObject *stream_object, float *y) {
    const hr_python_api *api = PyCapsule_Import(HR_PYTHON_CAPSULE, 0);
    hr_kernel *kernel;
    hr_stream *stream;
    if (!api || api->version != HR_PYTHON_API_VERSION || api->to_kernel(kernel_object, &kernel) ||
        api->to_stream(stream_object, &stream))
        return -1;
    hr_status status =
        api->launch(stream, kernel, HR_LAUNCH(.threads = HR_DIM(4)), HR_ARGS(y, 7.0f, 4));
    api->stream_release(stream);
    api->kernel_release(kernel);
    return status;
}"""


def test_native_code_launches_a_kernel_of_the_packages(stream, tmp_path):
    includes = [f"-I{ROOT / 'include'}", f"-I{sysconfig.get_path('include')}"]
    command = ["cc", "-shared", "-fPIC", *includes, "-xc", "-", "-o", tmp_path / "fill.so"]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    fill = ctypes.PyDLL(str(tmp_path / "fill.so")).fill
    fill.argtypes = [ctypes.py_object, ctypes.py_object, ctypes.c_void_p]
    y = hr.to_device(np.zeros(4, "float32"), stream=stream)
    assert fill(kernels().fill, stream, y.ptr) == 0
    assert y.numpy().tolist() == [7] * 4
    with pytest.raises(TypeError, match="Kernel"):
        fill(stream, stream, y.ptr)
