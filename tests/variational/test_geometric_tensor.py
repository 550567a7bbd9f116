"""The geometric tensor and its solvers against the equations written out in NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs.runtime import Job
from bhnqs.variational.geometric_tensor import GeometricTensor
from bhnqs.variational.linear_solvers import SOLVERS, Shift
from command_line import build_mpi_launcher, run_python


def draw_normal(random, dtype, *shape):
    real, imaginary = random.normal(size=(2, *shape))
    return real + 1j * imaginary if dtype is np.complex64 else real


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    st.sampled_from(list(SOLVERS)),
    st.sampled_from([np.float32, np.complex64]),
    st.integers(1, 600),
    st.integers(1, 40),
    st.integers(1, 2),
)
def test_solvers_solve_the_shifted_equations(name, dtype, sample_count, size, threads):
    random = np.random.default_rng(sample_count)
    jacobian = draw_normal(random, dtype, sample_count, size).astype(dtype)
    centre = draw_normal(random, dtype, size)
    probabilities, weights = random.dirichlet(np.ones(sample_count), 2)
    coefficients = weights * draw_normal(random, dtype, sample_count)
    centred = jacobian - probabilities @ jacobian
    matrix = centred.conj().T * weights @ centred
    shifts = 0.1 * matrix.diagonal().real + 0.3
    tensor = GeometricTensor(jacobian, probabilities, Job(threads), weights)
    shift = Shift(np.full(size, 0.1), np.full(size, 0.3), centre)
    solver = SOLVERS[name](size, np.dtype(dtype))
    solver.update_averages(tensor)
    solution = solver.solve_system(tensor, coefficients, shift)
    right_side = coefficients @ centred.conj() + shifts * centre
    residual = (matrix + np.diag(shifts)) @ solution - right_side
    tolerance = 0.05 if name == "iterative" else 1e-4
    assert np.linalg.norm(residual) < tolerance * np.linalg.norm(right_side)


@pytest.mark.parametrize("phases", [None, np.array([1, 1j, 1j, 1])])
def test_force_and_products_of_complex_derivatives(phases):
    random = np.random.default_rng(0)
    jacobian = draw_normal(random, np.complex64, 50, 4).astype(np.complex64)
    residuals, change = draw_normal(random, np.complex64, 50), random.normal(size=4)
    probabilities = random.dirichlet(np.ones(50))
    centred = (jacobian - probabilities @ jacobian) * (1 if phases is None else phases)
    weighted = centred.conj().T * probabilities
    select_part = np.array if phases is None else np.real
    tensor = GeometricTensor(jacobian, probabilities, Job(1), phases=phases)
    for actual, expected in [
        (tensor.compute_force(residuals), select_part(-weighted @ residuals)),
        (tensor.multiply_vector(change), select_part(weighted @ centred @ change)),
        (tensor.compute_diagonal(), (weighted @ centred).diagonal().real),
        (tensor.predict_log_change(change), centred @ change),
    ]:
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_conjugate_gradients_stop_at_the_same_iteration_on_any_rank_count():
    code = """
import numpy as np
from bhnqs.runtime import Job
from bhnqs.runtime.communicator import create_communicator
from bhnqs.variational.geometric_tensor import GeometricTensor
from bhnqs.variational.linear_solvers import SOLVERS, Shift

class CountingTensor(GeometricTensor):
    product_count = 0
    def multiply_vector(self, vector):
        self.product_count += 1
        return super().multiply_vector(vector)

def solve_system(mpi):
    job, ones = Job(1, create_communicator(mpi)), np.ones(80)
    jacobian = np.random.default_rng(0).normal(size=(200, 80)).astype(np.float32)
    jacobian = jacobian[job.communicator.get_local_slice(200)]
    tensor = CountingTensor(jacobian, np.full(len(jacobian), 1 / 200), job)
    shift = Shift(ones / 100, ones / 200, 0 * ones)
    coefficients = jacobian[:, 0] ** 3 / 200
    solutions = []
    for name in ("iterative", "minsr"):
        solver = SOLVERS[name](80, jacobian.dtype)
        solver.update_averages(tensor)
        solutions.append(solver.solve_system(tensor, coefficients, shift))
    return solutions, tensor.product_count

(expected, expected_count), (solution, product_count) = map(solve_system, (False, True))
assert product_count == expected_count < 30, (product_count, expected_count)
np.testing.assert_allclose(solution, expected, atol=1e-3)
"""
    process = run_python(code, launcher=build_mpi_launcher(2))
    assert process.returncode == 0, process.stderr
