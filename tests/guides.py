"""Cheap guides and projections, for the tests."""

import numpy as np

from bhnqs import Ansatz, Estimate, State
from bhnqs.diagonalisation import ground_state
from bhnqs.measurement.goal import Goal
from bhnqs.optimisation import optimise_state
from bhnqs.paths import PathTask, sample_ground_state
from bhnqs.projection import project_state
from bhnqs.projection.undersampling import build_guides
from bhnqs.runtime import Job
from bhnqs.settings import OptimisationSettings, SamplingSettings
from bhnqs.settings.projection import ProjectionSettings
from bhnqs.variational.initialisation import initialise_classic_factors


def build_initial_state(model, ansatz_name="jmb"):
    return initialise_classic_factors(State(model, Ansatz(ansatz_name)))


def optimise_jmb_state(model):
    settings = OptimisationSettings(steps=40, samples=512)
    return optimise_state(model, Ansatz("jmb"), settings, SamplingSettings(), Job(1), 0).state


def run_projection(state, seed=1, target_error=None, job=None, **settings):
    """A placeholder replaces the measured variational energy."""
    settings = ProjectionSettings(target_error=target_error, **settings)
    return project_state(state, settings, job or Job(1), seed, Estimate.exact(0))


def sample_paths(state, cost=0.3, budget=3, seed=1, job=None, **task):
    job = job or Job(1)
    guide = build_guides(state, 0, 0, job, seed)[0]
    return sample_ground_state(
        guide, PathTask(Goal(budget=budget, min_cost=cost), **task), job, seed
    )


def assert_within_error(actual, expected, tolerance=0.0, name=""):
    assert np.all(abs(actual.mean - expected) <= 5 * actual.error + tolerance + 1e-9), name


def compute_exact_energy(model):
    return ground_state(model, 1).energy
