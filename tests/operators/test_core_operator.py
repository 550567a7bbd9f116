"""The core's `Operator`, with hopping, pair terms, proposals and the ansatz on different graphs."""

import itertools

import numpy as np
import pytest

from bhnqs import Ansatz, BoseHubbard, Lattice
from bhnqs.kernel import load_kernel
from wavefunction.cases import ANSATZES, create_random_state, draw_configurations

MODEL = BoseHubbard(Lattice.square(8, 8), U=4, n_max=3)
RING = BoseHubbard(Lattice.chain(6), U=4, particles=3, n_max=2)
ANSATZ_NAMES = ("jmb", "HD", "HD complex", "A spins", "conv narrow", "conv deep")
LAG_COUNT = 9  # kLagCount in cpp/projection/population.hpp


def build_terms(model, bonds, seed=0):
    """Return the arguments of an `Operator` with random coefficients and all-to-all pair terms."""
    random = np.random.default_rng(seed)
    pairs = random.permuted(list(itertools.combinations(range(model.sites), 2)), axis=1)
    return {
        "site_count": model.sites,
        "max_occupation": model.n_max,
        "bonds": np.array(bonds, int).reshape(-1, 2),
        "hopping": -random.uniform(0.2, 1, len(bonds)),
        "on_site": random.normal(size=(model.sites, model.n_max + 1)),
        "pairs": pairs,
        "pair_coefficients": random.normal(size=len(pairs)),
    }


def build_square_bonds():
    """Return first and second neighbours, and sites whose 3x3 windows do not overlap, shuffled."""
    sites = np.arange(MODEL.sites).reshape(8, 8)
    offsets = [(0, 1), (1, 0), (1, 1), (1, -1), (4, 3)]
    bonds = [np.c_[sites.ravel(), np.roll(sites, offset, (0, 1)).ravel()] for offset in offsets]
    return np.random.default_rng(0).permutation(np.vstack(bonds))


def build_ring_bonds(distance):
    return [(site, (site + distance) % RING.sites) for site in range(RING.sites)]


def compute_diagonal_elements(terms, occupations):
    """Return <n|A|n> for `occupations` [..., site]."""
    n, (first, second) = np.asarray(occupations, int), terms["pairs"].T
    on_site = terms["on_site"][np.arange(terms["site_count"]), n].sum(axis=-1)
    return on_site + (n[..., first] * n[..., second]) @ terms["pair_coefficients"]


def compute_hop_terms(state, terms, occupations):
    """Return <n|A|n'> and ψ(n') / ψ(n) for both directions of each bond; 0 and 1 if forbidden."""
    n, identity = np.asarray(occupations, int), np.eye(terms["site_count"], dtype=int)
    source, target = terms["bonds"].ravel(), terms["bonds"][:, ::-1].ravel()
    is_allowed = (n[source] > 0) & (n[target] < terms["max_occupation"])
    connected = n + is_allowed[:, None] * (identity[target] - identity[source])
    ratios = np.exp(state.log_amplitude(connected, 1) - state.log_amplitude(n, 1))
    factors = is_allowed * np.sqrt(n[source] * (n[target] + 1))
    return np.repeat(terms["hopping"], 2) * factors, ratios


def compute_local_values(compiled, terms, samples):
    jacobian = np.empty((len(samples), 0), compiled.dtype)
    operator = load_kernel().Operator(**terms)
    return load_kernel().compute_local_values(
        compiled.wavefunction, operator, samples, jacobian, 2.0, 1
    )


def draw_ring_samples(proposal_bonds, hopping_bonds, **settings):
    """Return samples [sample, site] of one chain that starts with all bosons on the even sites."""
    rates = np.zeros((RING.n_max + 1, RING.n_max + 1), np.int32)
    rates[1:, :-1] = load_kernel().RATE_SCALE
    samples, _ = load_kernel().draw_samples(
        create_random_state(RING, Ansatz("HD")).compile().wavefunction,
        load_kernel().HopGraph(RING.sites, proposal_bonds),
        load_kernel().Operator(**build_terms(RING, hopping_bonds)),
        configurations=np.array([[1, 0, 1, 0, 1, 0]], np.uint8),
        random_states=np.random.SeedSequence(0).generate_state(4, np.uint64),
        samples_per_chain=400,
        distant_hops_per_sample=0,
        exponent=2,
        rates=rates,
        collective_moves_per_sample=0,
        permutations=np.empty((0, RING.sites)),
        thread_count=1,
        **settings,
    )
    return samples[0]


def create_population(walker_count):
    """Return the arrays of one population on `RING`; its only path scalar is the energy."""
    return {
        "occupations": np.tile(np.array([1, 0] * 3, np.uint8), (1, walker_count, 1)),
        "path_scalars": np.zeros((1, walker_count, LAG_COUNT, 1)),
        "weights": np.ones((1, walker_count)),
        "log_growth": np.zeros((1, 2 * (LAG_COUNT - 1))),
        "random_states": np.random.SeedSequence(0).generate_state(4, np.uint64)[None],
    }


def advance_population(state, terms, population, step_count, time_step):
    load_kernel().advance_populations(
        state.compile().wavefunction,
        load_kernel().Operator(**terms),
        **population,
        scalar_sums=np.empty((1, 0)),
        step_count=step_count,
        substep_count=1,
        time_step=time_step,
        reference_energy=0,
        density_modes=np.empty((0, RING.sites)),
        thread_count=1,
    )


@pytest.mark.parametrize("ansatz_name", ANSATZ_NAMES)
def test_local_values_match_the_brute_force_formula(ansatz_name):
    """One wavefunction evaluates operators on two graphs with equally many bonds, in turn."""
    state = create_random_state(MODEL, ANSATZES[ansatz_name], scale=0.05)
    compiled, samples, bonds = state.compile(), draw_configurations(MODEL, 3), build_square_bonds()
    for graph_bonds in (bonds[:-20], bonds[20:], bonds[:-20]):
        terms = build_terms(MODEL, graph_bonds)
        off_diagonal, real_values = compute_local_values(compiled, terms, samples)
        diagonal, mean_ratio_power, max_term, _ = real_values
        hop_terms = [compute_hop_terms(state, terms, n) for n in samples]
        elements, ratios = map(np.array, zip(*hop_terms, strict=True))
        np.testing.assert_allclose(diagonal, compute_diagonal_elements(terms, samples), rtol=1e-11)
        np.testing.assert_allclose(off_diagonal, (elements * ratios).sum(axis=1), rtol=1e-4)
        np.testing.assert_allclose(mean_ratio_power, (abs(ratios) ** 2).mean(axis=1), rtol=1e-4)
        np.testing.assert_allclose(max_term, abs(elements * ratios).max(axis=1), rtol=1e-4)


@pytest.mark.parametrize("ansatz_name", ANSATZ_NAMES)
def test_bond_ratios_are_updated_after_each_hop(ansatz_name):
    """On a long chain a hop modifies few windows, so `conv` recomputes only some of the ratios."""
    model = BoseHubbard(Lattice.chain(40), U=4, n_max=3)
    state = create_random_state(model, ANSATZES[ansatz_name], scale=0.1)
    bonds = [(site, (site + distance) % 40) for site in range(40) for distance in (1, 2, 17)]
    terms, n = build_terms(model, bonds), np.ones(model.sites, np.uint8)
    graph, hops = load_kernel().HopGraph(model.sites, bonds), np.array([(0, 17), (5, 7), (30, 31)])
    _, ratios = load_kernel().apply_hops(state.compile().wavefunction, graph, n[None], hops)
    n[hops[:, 0]] -= 1
    n[hops[:, 1]] += 1
    elements, expected = compute_hop_terms(state, terms, n)
    np.testing.assert_allclose(ratios[elements != 0], expected[elements != 0], rtol=1e-4)


def test_operator_without_bonds_is_diagonal():
    compiled, terms = create_random_state(MODEL, Ansatz("HD")).compile(), build_terms(MODEL, [])
    samples = draw_configurations(MODEL, 3)
    off_diagonal, (diagonal, mean_ratio_power, *_) = compute_local_values(compiled, terms, samples)
    np.testing.assert_allclose(diagonal, compute_diagonal_elements(terms, samples), rtol=1e-11)
    np.testing.assert_array_equal(off_diagonal, 0)
    np.testing.assert_array_equal(mean_ratio_power, 1)


@pytest.mark.parametrize("rule", ["thinned", "metropolis"])
def test_chains_hop_on_the_proposal_graph(rule):
    """Second-neighbour proposals reach all 7 configurations of the even sites, and no others."""
    samples = draw_ring_samples(
        build_ring_bonds(2),
        build_ring_bonds(1),
        rule=rule,
        proposals_per_sample=20,
        blur_probability=0,
    )
    assert not samples[:, 1::2].any()
    assert len(np.unique(samples, axis=0)) == 7


def test_blur_hops_on_the_graph_of_the_hamiltonian():
    samples = draw_ring_samples(
        build_ring_bonds(1), [(0, 3)], rule="thinned", proposals_per_sample=0, blur_probability=1
    )
    assert np.unique(samples, axis=0).tolist() == [[0, 0, 1, 1, 1, 0], [1, 0, 1, 0, 1, 0]]


@pytest.mark.parametrize("time_step", [0.3, 20.0])
def test_walker_weight_is_exact_if_the_local_energy_is_constant(time_step):
    """With a constant local energy E, the log weight of every path is -E × time.

    For ψ = Π 1/√(n_i!), hopping -1 between all sites and no cutoff, the off-diagonal local energy
    is -N (L - 1). The diagonal terms sum to N², but each of them changes in every hop. The longer
    `time_step` includes periodic recomputations of the diagonal energy.
    """
    model = RING.replace(n_max=3)
    state = create_random_state(model, Ansatz("HD", reference="bec"), scale=0)
    terms = build_terms(model, list(itertools.combinations(range(model.sites), 2)))
    terms["hopping"][:] = -1
    terms["on_site"][:] = np.arange(model.n_max + 1) ** 2
    terms["pair_coefficients"][:] = 2
    population = create_population(walker_count=8)
    advance_population(state, terms, population, 1, time_step)
    np.testing.assert_allclose(population["weights"], 1, rtol=1e-4)
    np.testing.assert_allclose(population["log_growth"][0, 0] / time_step, 15 - 9, rtol=1e-5)


def test_projection_converges_to_the_lowest_eigenvalue():
    terms = build_terms(RING, build_ring_bonds(1) + build_ring_bonds(2))
    state, identity = create_random_state(RING, Ansatz("jmb")), np.eye(RING.sites, dtype=int)
    basis = [n for n in itertools.product(range(3), repeat=RING.sites) if sum(n) == 3]
    matrix = np.diag(compute_diagonal_elements(terms, basis))
    hops = np.c_[terms["bonds"].ravel(), terms["bonds"][:, ::-1].ravel()]
    for row, n in enumerate(basis):
        elements, _ = compute_hop_terms(state, terms, n)
        for (source, target), element in zip(hops, elements, strict=True):
            if element:
                matrix[row, basis.index(tuple(n + identity[target] - identity[source]))] += element
    population = create_population(walker_count=5000)
    advance_population(state, terms, population, 26, time_step=0.2)
    energy = -population["log_growth"].mean() / 0.2
    assert energy == pytest.approx(np.linalg.eigvalsh(matrix)[0], abs=0.05)


def test_resumed_projection_is_bit_identical():
    terms = build_terms(RING, build_ring_bonds(1) + build_ring_bonds(2))
    state = create_random_state(RING, Ansatz("HD"))
    uninterrupted, resumed = create_population(16), create_population(16)
    advance_population(state, terms, uninterrupted, 5, time_step=1.0)
    for step_count in (2, 3):
        advance_population(state, terms, resumed, step_count, time_step=1.0)
    for name, expected in uninterrupted.items():
        np.testing.assert_array_equal(resumed[name], expected, err_msg=name)


def test_projection_rejects_positive_hopping():
    terms = build_terms(RING, [(0, 1)]) | {"hopping": [0.5]}
    with pytest.raises(ValueError, match=r"hopping elements <= 0, got 0\.5"):
        advance_population(
            create_random_state(RING, Ansatz("jmb")), terms, create_population(2), 1, 0.1
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bonds": [(0, 6)]}, r"bonds\[0\] must hold two different sites in \[0, 6\), got 0 and 6"),
        ({"pairs": [(2, 2)]}, r"pairs\[0\] must hold two different sites"),
        ({"hopping": [1.0, 2.0]}, "hopping must have 1 elements, got 2"),
        ({"pair_coefficients": [1.0]}, "pair_coefficients must have 15 elements, got 1"),
        ({"on_site": np.zeros((6, 4))}, "on_site must have 3 columns, got 4"),
        ({"on_site": np.zeros((5, 3))}, "on_site must have 6 rows, got 5"),
    ],
)
def test_operator_rejects_inconsistent_arrays(changes, message):
    with pytest.raises(ValueError, match=message):
        load_kernel().Operator(**build_terms(RING, [(0, 1)]) | changes)


def test_operator_rejects_complex_hopping():
    with pytest.raises(TypeError, match="incompatible constructor arguments"):
        load_kernel().Operator(**build_terms(RING, [(0, 1)]) | {"hopping": np.array([1j])})


def test_estimator_rejects_an_operator_on_another_space():
    compiled = create_random_state(RING, Ansatz("jmb")).compile()
    terms = build_terms(RING.replace(n_max=3), [(0, 1)])
    with pytest.raises(ValueError, match="max_occupation 3, but the wavefunction has 2"):
        compute_local_values(compiled, terms, draw_configurations(RING, 1))
