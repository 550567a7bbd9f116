"""Tests every kernel that this CPU supports, each in a separate process."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bhnqs import BoseHubbard, InputError, Lattice
from bhnqs.kernel import KERNEL_VARIABLE, get_kernel_name, list_available_kernels, load_kernel
from bhnqs.sampling import Distribution, evaluate_samples
from sampling.distributions import (
    build_dense_model,
    compute_amplitudes,
    compute_p_value,
    count_configurations,
)
from wavefunction import formulas
from wavefunction.cases import ANSATZES, create_random_state
from wavefunction.walks import check_walk


def check_loaded_kernel():
    model = BoseHubbard(Lattice.chain(5), U=4, V=1, n_max=4)
    basis = build_dense_model(model)
    for name in ("jmb", "HD", "C", "C complex", "OH complex spins", "conv"):
        state = create_random_state(model, ANSATZES[name], scale=0.1)
        log_amplitudes = formulas.compute_log_amplitude(state, basis.states)
        formulas.assert_same_logs(state.log_amplitude(basis.states, 1), log_amplitudes, 1e-10)
        psi, parameter_count = compute_amplitudes(state), len(state.parameters)
        batch = evaluate_samples(
            state.compile(), basis.states.astype(np.uint8), Distribution(), 1, parameter_count
        )
        tolerance = 1e-3 * abs(basis.kinetic) @ abs(psi) / abs(psi)
        expected_energies = basis.hamiltonian @ psi / psi
        assert (abs(batch.energy[batch.inverse_indices] - expected_energies) < tolerance).all()
        perturbation = np.random.default_rng(0).normal(0, 1e-8, parameter_count)
        perturbed_state = state.with_parameters(state.parameters + perturbation)
        difference = formulas.compute_log_amplitude(perturbed_state, basis.states) - log_amplitudes
        formulas.assert_same_logs(
            batch.jacobian[batch.inverse_indices] @ perturbation, difference, 1e-9
        )
        check_walk(state, basis.states[0], 200, 2e-3)
    check_walk(create_random_state(model, ANSATZES["B"], scale=100), basis.states[0], 50, 1)
    state = create_random_state(model, ANSATZES["HD"], scale=0.1)
    samples = state.sample(2000, seed=0, threads=1, sweeps=30)
    assert (
        compute_p_value(count_configurations(model, samples), compute_amplitudes(state) ** 2) > 1e-5
    )
    print(load_kernel().__name__)


@pytest.mark.parametrize("name", list_available_kernels())
def test_each_kernel_agrees_with_brute_force(name):
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    result = subprocess.run(
        [sys.executable, "-c", "import test_kernel; test_kernel.check_loaded_kernel()"],
        env=os.environ | {KERNEL_VARIABLE: name, "PYTHONPATH": path},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout == f"bhnqs._kernel_{name}\n"


def test_the_default_is_the_fastest_kernel(monkeypatch):
    monkeypatch.delenv(KERNEL_VARIABLE, raising=False)
    assert get_kernel_name() == list_available_kernels()[-1]


def test_the_error_for_an_unknown_kernel_lists_the_supported_ones(monkeypatch):
    monkeypatch.setenv(KERNEL_VARIABLE, "unknown")
    with pytest.raises(
        InputError, match=f"{KERNEL_VARIABLE}=unknown.*{list_available_kernels()[0]}"
    ):
        get_kernel_name()
