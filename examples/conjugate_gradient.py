"""Conjugate gradient as one graph, whose while node tests for convergence on the device.

Give a Matrix Market file of a symmetric, positive definite matrix, or none for a Poisson problem.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

import headrace as hr

SOURCE = "#define KERNELS(...) __VA_ARGS__\n" + Path(__file__).with_suffix(".cuh").read_text()
TURNS, MOST_TURNS, GOAL, GOES_ON, RR_PARTS, STATE_SIZE = 0, 1, 2, 3, 8, 520
TOLERANCE = 1e-10


def poisson(side: int) -> Any:
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    return scipy.sparse.csr_matrix(scipy.sparse.kronsum(line, line))


class Solver:
    """Each launch of `graph` solves `matrix @ x = b` anew."""

    def __init__(self, matrix: Any, b: Any, stream: hr.Stream) -> None:
        n = len(b)
        start = np.zeros(STATE_SIZE)
        start[[RR_PARTS, MOST_TURNS, GOAL]] = b @ b, 20 * n, TOLERANCE**2 * (b @ b)
        parts = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
        self.matrix = [hr.to_device(part, stream=stream) for part in parts]
        self.firsts = [hr.to_device(part, stream=stream) for part in (np.zeros(n), b, start)]
        x, p, q, r = (hr.empty(n, "float64", stream=stream) for _ in range(4))
        self.x, self.p, self.q, self.r = x, p, q, r
        self.state = hr.empty(STATE_SIZE, "float64", stream=stream)
        shape = hr.LaunchConfig(grid=min(-(-n // 256), 256), block=256)
        code = hr.compile(SOURCE)
        multiply, advance = code.get_kernel("multiply"), code.get_kernel("advance")

        with stream.create_graph_builder(infer_dependencies=True) as self.builder:
            self.reset()
            more = self.builder.create_condition(default_value=1)
            with self.builder.while_loop(more) as body:
                hr.launch(body, shape, multiply, n, *self.matrix, r, p, q, self.state, more)
                hr.launch(body, shape, advance, n, q, p, r, x, self.state)
        self.graph = self.builder.complete()

    def reset(self) -> None:
        zeros, b, start = self.firsts
        for array, first in (self.x, zeros), (self.p, zeros), (self.r, b), (self.state, start):
            array.copy_from(first)


def read_matrix(path: str) -> Any:
    """The file's matrix, scaled to a diagonal of ones, which speeds convergence."""
    try:
        matrix = scipy.sparse.csr_matrix(scipy.io.mmread(path, spmatrix=False))
    except (OSError, ValueError) as error:
        sys.exit(f"{path} cannot be read as a Matrix Market file: {error}")
    rows, columns = matrix.shape
    if rows != columns or not rows or np.iscomplexobj(matrix):
        sys.exit(f"{path} holds {rows} x {columns} {matrix.dtype}, not a real, square matrix")
    matrix = matrix.astype(np.float64)
    if (
        not abs(matrix - matrix.T).max() <= 1e-12 * abs(matrix).max()
        or matrix.diagonal().min() <= 0
    ):
        print(f"{path} is not symmetric and positive definite, so (A'A + I) x = b is solved")
        matrix = matrix.T @ matrix + scipy.sparse.identity(rows)
    scale = scipy.sparse.diags(matrix.diagonal() ** -0.5)
    return scipy.sparse.csr_matrix(scale @ matrix @ scale)


def main(paths: list[str]) -> None:
    matrix = read_matrix(paths[0]) if paths else poisson(40)
    b = matrix @ np.random.default_rng(1).standard_normal(matrix.shape[0])
    stream = hr.Device().create_stream()
    solver = Solver(matrix, b, stream)
    print(solver.builder)
    solver.graph.launch(stream)
    x, turns = solver.x.numpy(), int(solver.state.numpy()[TURNS])

    reference, _ = scipy.sparse.linalg.cg(matrix, b, rtol=TOLERANCE, maxiter=20 * len(b))
    ours, theirs = (np.linalg.norm(b - matrix @ y) / np.linalg.norm(b) for y in (x, reference))
    print(f"{len(b)} unknowns, {turns} turns: residual {ours:.1e}, and SciPy's {theirs:.1e}")
    print(f"The solutions differ by {np.linalg.norm(x - reference) / np.linalg.norm(x):.1e}")
    if not ours <= 100 * TOLERANCE:
        sys.exit("It did not converge: the matrix is not positive definite, or nearly singular")


if __name__ == "__main__":
    main(sys.argv[1:])
