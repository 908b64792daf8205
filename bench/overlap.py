"""What the patch that lets launches overlap costs a kernel, and a compile."""

import numpy as np
from harness import ROOT, SAXPY, measure, statement, target

import headrace as hr

N = 1 << 24
RESTRICTED = SAXPY.replace("*x", "*__restrict__ x").replace("*y", "*__restrict__ y")
NORM = (ROOT / "examples" / "rms_norm.cu").read_text()
x, y, out = (hr.to_device(np.ones(N, "float32")) for _ in range(3))
stream = hr.Device().create_stream()


def twenty(kernel, args, shape):
    for _ in range(20):
        kernel(*args, **shape, stream=stream)


for label, source, name, args, shape in [
    ("saxpy", SAXPY, "saxpy", (2.0, x, y, out, N), {"threads": N}),
    ("saxpy with __restrict__", RESTRICTED, "saxpy", (2.0, x, y, out, N), {"threads": N}),
    ("RMSNorm", NORM, "rms_norm<float>", (x, y, out, 4096, 1e-5), {"grid": 4096, "block": 256}),
]:
    kernels = [hr.compile(source, overlap_launches=on).get_kernel(name) for on in (False, True)]
    plain, patched = (hr.benchmark(twenty, each, args, shape).median for each in kernels)
    target(f"20 launches of {label}, patched / plain", patched / plain, 1.02)
    build = f"hr.compile(source, name_expressions=[{name!r}], no_cache=True, overlap_launches=%s)"
    cases = {f"Compiling, overlap {on}": statement(build % on, globals()) for on in (False, True)}
    plain, patched = measure(cases, lambda: None, calls=1, rounds=5).values()
    target(f"A cold compile of {label}, patched / plain", patched / plain, 1.15)
