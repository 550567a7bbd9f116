"""Sampled energies and observables against full summation, and the coverage of their errors."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import bhnqs
from bhnqs import Ansatz, BoseHubbard, Lattice, State
from bhnqs.diagonalisation import full_sum
from bhnqs.errors import CalculationError
from bhnqs.measurement import measure_state
from bhnqs.measurement.binning import BinnedSums
from bhnqs.runtime import Job
from bhnqs.settings import MeasurementSettings, SamplingSettings

SQUARE = Lattice.square(3, 3)


@functools.cache
def train_state(U, ansatz="HD", trap=0.0):
    lattice = Lattice.chain(6, boundary="open") if trap else SQUARE
    model = BoseHubbard(lattice, U=U, n_max=4, trap=trap)
    fast_settings = {"seed": 0, "threads": 1, "observables": False, "target_error": 1}
    state = bhnqs.run(model, ansatz, steps=15, **fast_settings).state
    return state, full_sum(model, state.log_amplitude, threads=1)


@pytest.mark.parametrize("U", [1, 32])
@pytest.mark.parametrize(
    "ansatz", ["gutzwiller", "mb", "jastrow", "jmb", "naive", "OH", "HD", "A", "B", "C", "conv"]
)
def test_the_sampled_energy_matches_the_full_sum(U, ansatz):
    state, summed = train_state(U, ansatz)
    settings = MeasurementSettings(target_error=1e-3, observables=False)
    measurement = measure_state(state, SamplingSettings(), settings, Job(1), seed=1)
    assert abs(measurement.energy.mean - summed.energy) < 4.5 * measurement.energy.error
    assert measurement.energy.error <= 9e-3
    assert measurement.r_hat < 1.02


@pytest.mark.parametrize(("U", "trap"), [(2, 0.0), (32, 0.0), (6, 0.5)])
def test_each_observable_matches_the_full_sum(U, trap):
    state, summed = train_state(U, "conv", trap)
    settings = MeasurementSettings(target_error=1e-3, renyi=(0, 1, 3))
    measurement = measure_state(state, SamplingSettings(), settings, Job(1), seed=2)
    for name, estimate in summed.observables().items():
        sampled = measurement.observables[name]
        # The term 1e-4 allows for configurations that are too rare to be sampled.
        assert (abs(sampled.mean - estimate.mean) <= 5 * sampled.error + 1e-4).all(), name
        assert np.max(sampled.error) < 0.03 * max(1, np.max(abs(estimate.mean))), name
    renyi = measurement.observables["renyi_entropy"]
    assert abs(renyi.mean - summed.renyi_entropy([0, 1, 3])) < 4.5 * renyi.error < 0.05


@pytest.mark.parametrize(("U", "chains"), [(1, 64), (32, 2)])
def test_one_standard_error_covers_the_exact_energy_in_68_percent_of_runs(U, chains):
    state, summed = train_state(U)
    settings = MeasurementSettings(target_error=1, observables=False)
    sampling = SamplingSettings(chains=chains, sweeps=1)
    seeds = range(200)
    energies = [measure_state(state, sampling, settings, Job(1), seed).energy for seed in seeds]
    coverage = np.mean([abs(energy.mean - summed.energy) < energy.error for energy in energies])
    assert 0.58 <= coverage <= 0.78


def test_closely_spaced_samples_have_a_long_autocorrelation_time():
    state, summed = train_state(1)
    settings = MeasurementSettings(target_error=1, observables=False)
    sampling = SamplingSettings(sweeps=0.02, blur=0)
    measurement = measure_state(state, sampling, settings, Job(1), seed=0)
    assert measurement.autocorrelation_time > 10
    assert abs(measurement.energy.mean - summed.energy) < 4.5 * measurement.energy.error


def test_chains_that_never_mix_raise_an_error():
    """Each chain collapses onto one random site, and the sites differ in energy."""
    model = BoseHubbard(Lattice.chain(4, boundary="open"), U=1, potential=[0, 1, 2, 3], n_max=4)
    state = State(model, Ansatz("gutzwiller"), {"gutzwiller": np.array(-12.0)})
    settings = MeasurementSettings(observables=False)
    with pytest.raises(CalculationError, match="have not mixed"):
        measure_state(state, SamplingSettings(), settings, Job(1), seed=0, budget=0.5)


@hypothesis_settings(derandomize=True, max_examples=30)
@given(st.integers(1, 5), st.integers(1, 100))
def test_bins_keep_order_and_totals_in_bounded_memory(min_bin_count, term_count):
    sums, terms = BinnedSums(min_bin_count), range(term_count)
    for term in terms:
        sums.add_term(np.array([term]))
    expected = [sum(terms[start : start + sums.bin_length]) for start in terms[:: sums.bin_length]]
    assert [total[0] for total in sums.bins] == expected
    assert min(term_count, min_bin_count) <= len(sums.bins) <= 2 * min_bin_count


def test_an_occupation_that_was_never_sampled_has_an_error_that_covers_it():
    model = BoseHubbard(Lattice.chain(5), U=30, n_max=4)
    state = State(model, Ansatz("mb"), {"gutzwiller": 3.5, "many_body": 2.0})
    exact = full_sum(model, state.log_amplitude, threads=1).observables()
    measurement = measure_state(
        state, SamplingSettings(exponent=2), MeasurementSettings(target_error=1), Job(1), seed=0
    )
    probabilities = measurement.observables["occupation_probabilities"]
    assert probabilities.mean[4] == 0
    assert 0 < exact["occupation_probabilities"].mean[4] < probabilities.error[4] < 1e-4
