"""The models and ansatzes that the tests of the core run over, and random states on them."""

import functools

import numpy as np
import pytest
from hypothesis import strategies as st

from bhnqs import Ansatz, BoseHubbard, Lattice, State

GRAPH = Lattice.from_edges(
    [(0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (2, 3), (3, 4), (5, 6)],
    [1.0, 0.5, 0.5, 2.0, 1.0, 1.0, 0.3, 1.0],
)
MODELS = {
    "square": BoseHubbard(Lattice.square(4, 3), U=4, n_max=4),
    "open chain": BoseHubbard(Lattice.chain(7, boundary="open"), U=4, V=1, n_max=3),
    "triangular": BoseHubbard(Lattice.triangular(3, 3), U=4, t=0.5, n_max=2),
    "honeycomb": BoseHubbard(Lattice.honeycomb(3, 3), U=4, n_max=3),
    "cylinder": BoseHubbard(Lattice.square(3, 4, boundary=("open", "periodic")), U=4, n_max=3),
    "trap": BoseHubbard(Lattice.square(4, 4, boundary="open"), U=9, trap=4, n_max=4),
    "graph": BoseHubbard(GRAPH, U=4, V=-0.5, n_max=3),
    "half filling": BoseHubbard(Lattice.square(4, 4), U=0, particles=8, n_max=1),
    "double filling": BoseHubbard(Lattice.chain(6), U=2, particles=12, n_max=5),
    "free N": BoseHubbard(Lattice.chain(5), U=4, mu=1, n_max=3),
}

CLASSIC = ("gutzwiller", "mb", "jastrow", "jmb")
RBMS = ("naive", "OH", "HD", "A", "B", "C")
ANSATZES = {
    **{name: Ansatz(name) for name in (*CLASSIC, *RBMS)},
    "jmb unshared": Ansatz("jmb", symmetric=False),
    "HD bec": Ansatz("HD", alpha=3, reference="bec"),
    "HD complex": Ansatz("HD", parameter_type="complex"),
    "C complex": Ansatz("C", alpha=1, parameter_type="complex", reference="bec"),
    "naive imaginary": Ansatz("naive", parameter_type="imaginary", reference="bec"),
    "A spins": Ansatz("A", hidden_values="pm1"),
    "B unshared": Ansatz("B", hidden=17, symmetric=False, reference="flat"),
    "OH complex spins": Ansatz(
        "OH",
        hidden=5,
        hidden_values="pm1",
        parameter_type="complex",
        symmetric=False,
        reference="flat",
    ),
    "conv": Ansatz("conv"),
    "conv few filters": Ansatz("conv", filters=5, window=3, reference="bec"),
    "conv many filters unshared": Ansatz("conv", filters=35, window=3, symmetric=False),
    "conv plain": Ansatz("conv", backflow=False),
    "conv deep": Ansatz("conv", filters=5, window=3, depth=2, backflow=False),
    "conv deep wide": Ansatz("conv", filters=17, window=1, depth=2, backflow=False),
    "conv narrow": Ansatz("conv", filters=11, window=3, backflow=False, reference="bec"),
    "conv unshared": Ansatz(
        "conv", filters=3, window=3, backflow=False, symmetric=False, reference="flat"
    ),
}

parametrise_models = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
parametrise_ansatzes = pytest.mark.parametrize("ansatz", ANSATZES.values(), ids=ANSATZES)
ansatzes = st.sampled_from(list(ANSATZES.values()))


@functools.cache
def create_zero_state(model, ansatz):
    return State(model, ansatz)


def create_random_state(model, ansatz, seed=0, scale=0.2):
    """All parameters differ. Imaginary parts are small, so that ψ has no zeros."""
    state = create_zero_state(model, ansatz)
    real, imaginary = np.random.default_rng(seed).normal(0, scale, (2, len(state.parameters)))
    if state.ansatz.backflow:  # log ψ is quadratic in a sum over all units
        real[state.layout.index["backflow_weights"]] *= 0.1
        index = state.layout.index["backflow_log_strengths"]
        real[index] = real[index] / max(scale, 1) - 3  # the exponential must not overflow
    if ansatz.parameter_type == "real":
        return state.with_parameters(real)
    if ansatz.parameter_type == "complex":
        return state.with_parameters(real + 0.3j * imaginary)
    imaginary_blocks = state.layout.unpack_blocks(0.2j * imaginary)
    state = state.with_parameters(real + 0j)
    return state.with_blocks(
        weights=imaginary_blocks["weights"], hidden_bias=imaginary_blocks["hidden_bias"]
    )


def draw_configurations(model, count, seed=0):
    """Configurations of any N. The fraction of sites with a random occupation rises to 1."""
    random = np.random.default_rng(seed)
    occupations = random.integers(model.n_max + 1, size=(count, model.sites))
    filling = max(1, round(model.mean_field.density.mean()))
    is_random = random.random(occupations.shape) < np.linspace(0.1, 1, count)[:, None]
    return np.where(is_random, occupations, filling).astype(np.uint8)
