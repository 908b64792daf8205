"""JAX's arrays, each test in a process of its own.

JAX polls its GPU streams from a thread, which would break later tests' captures in global mode.
"""

import textwrap

import pytest

from support import finish_python

PRELUDE = """
import weakref, jax, ml_dtypes, numpy as np, pytest, headrace as hr
from producers import floats
from support import eventually, kernels, stalled
N, device = 1000, hr.Device()
jax.config.update("jax_default_device", jax.devices("cpu" if device.is_cpu else "gpu")[0])
stream, y = device.create_stream(), floats([0] * N)
"""


def check_beside_jax(script, device):
    """What JAX logs to stderr is no failure."""
    whole = PRELUDE + textwrap.dedent(script) + "print('done')"
    status, output, errors = finish_python(whole, device)
    assert (status, output) == (0, "done\n"), errors


def test_jax_arrays_are_read_and_never_written(device):
    script = """
        x = jax.numpy.arange(N, dtype="float32") * 2
        for chosen in (None, stream):
            kernels().saxpy(1, x, y, N, threads=N, stream=chosen)
            device.sync()
        assert (y.numpy() == 4 * np.arange(N)).all()
        with pytest.raises(ValueError, match="fill argument 1,.* read-only"):
            kernels().fill(x, 0, N, threads=N)
        assert hr.view(x.astype("bfloat16")).dtype == ml_dtypes.bfloat16
        assert (hr.view(x, -1).numpy() == np.asarray(x)).all()
        assert (np.asarray(jax.numpy.from_dlpack(y)) == y.numpy()).all()
    """
    check_beside_jax(script, device)


@pytest.mark.gpu
def test_a_jax_array_is_held_until_the_kernel_has_read_it(device):
    script = """
        x = jax.numpy.full(N, 3, dtype="float32")
        held = weakref.ref(x)
        with stalled(stream):
            kernels().copy(y, x, N, threads=N, stream=stream)
            del x
            assert held() is not None
        assert (y.numpy() == 3).all()
        assert eventually(lambda: held() is None)
    """
    check_beside_jax(script, device)
