"""Dense linear algebra on an explicit list of configurations, sharing no code with the package."""

import itertools

import numpy as np
from hypothesis import strategies as st

from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard

SMALL_LATTICES = [
    Lattice.chain(2, boundary="open"),
    Lattice.chain(4),
    Lattice.chain(5, boundary="open"),
    Lattice.from_shape((3, 2), boundary=("periodic", "open")),
    Lattice.from_shape((2, 2), name="triangular", boundary="open"),
    Lattice.from_shape((3, 1), name="honeycomb", boundary=("periodic", "open")),
    Lattice.from_shape((2, 1), name="kagome", boundary="open"),
    Lattice.from_edges([(0, 1), (0, 2), (0, 3), (2, 3), (3, 4)], [1.0, 0.5, 0.5, 2.0, 1.0]),
]
LATTICES_WITH_T2 = [SMALL_LATTICES[index] for index in (2, 3, 4, 6)]


@st.composite
def small_models(draw):
    """Models at a fixed N, with or without symmetry, from empty to full."""
    lattice = draw(st.sampled_from(SMALL_LATTICES))
    n_max = draw(st.integers(1, 3 if lattice.sites < 6 else 2))
    levels = st.lists(st.sampled_from([0.0, 0.7]), min_size=lattice.sites, max_size=lattice.sites)
    return BoseHubbard(
        lattice,
        U=draw(st.sampled_from([4.0, -1.0, 0.0, 20.0])),
        t=draw(st.sampled_from([1.0, 0.4])),
        t2=draw(st.sampled_from([0.0, 0.3])) if lattice in LATTICES_WITH_T2 else 0.0,
        V=draw(st.sampled_from([0.0, 1.5, -0.5])),
        potential=draw(st.none() | levels),
        particles=draw(st.integers(0, lattice.sites * n_max)),
        mu=draw(st.sampled_from([None, 0.8])),
        n_max=n_max,
    )


def list_second_neighbours(lattice):
    """The ordered pairs of sites at the second smallest distance."""
    distances = np.linalg.norm(lattice.compute_separations(), axis=-1).round(9)
    return np.argwhere(distances == np.unique(distances)[2])


class Dense:
    """The basis of `model`, and its Hamiltonian as a dense matrix."""

    def __init__(self, model):
        self.model = model
        product = itertools.product(range(model.n_max + 1), repeat=model.sites)
        states = [n for n in product if model.is_grand_canonical or sum(n) == model.particles]
        self.row = {n: row for row, n in enumerate(sorted(states, key=sum))}
        self.states = n = np.array(list(self.row))
        self.kinetic = np.zeros((len(n), len(n)))
        self.interaction = model.U / 2 * (n * (n - 1)).sum(axis=1)
        for (i, j), factor in zip(model.lattice.bonds, model.lattice.hopping, strict=True):
            self.kinetic -= (
                model.t * factor * (self.build_hop_matrix(i, j) + self.build_hop_matrix(j, i))
            )
            self.interaction += model.V * n[:, i] * n[:, j]
        for i, j in list_second_neighbours(model.lattice) if model.t2 else []:
            self.kinetic -= model.t2 * self.build_hop_matrix(i, j)
        self.potential = n @ model.site_energies
        diagonal = self.interaction + self.potential - (model.mu or 0) * n.sum(axis=1)
        self.hamiltonian = self.kinetic + np.diag(diagonal)

    def build_hop_matrix(self, i, j):
        """The matrix of b+_i b_j."""
        matrix = np.zeros((len(self.row), len(self.row)))
        for state, column in self.row.items():
            moved = list(state)
            moved[j] -= 1
            moved[i] += 1
            if tuple(moved) in self.row:
                matrix[self.row[tuple(moved)], column] = np.sqrt(state[j] * moved[i])
        return matrix

    def compute_ground_state(self):
        values, vectors = np.linalg.eigh(self.hamiltonian)
        return values[0], np.abs(vectors[:, 0])

    def compute_observables(self, psi, holon, doublon):
        """Every observable of a normalised vector, averaged over the model's symmetries."""
        model, n, p = self.model, self.states, np.abs(psi) ** 2
        group, sites = model.symmetry.list_permutations(10_000), range(model.sites)

        def symmetrise_matrix(matrix):
            return np.mean([matrix[np.ix_(g, g)] for g in group], axis=0)

        levels = np.arange(model.n_max + 1)
        local = np.tensordot(p, n[..., None] == levels, 1)[group].mean(axis=0)
        density = local @ levels
        one_body = symmetrise_matrix(
            np.array(
                [
                    [(psi.conj() @ self.build_hop_matrix(i, j) @ psi).real for j in sites]
                    for i in sites
                ]
            )
        )
        result = {
            "kinetic_energy": (psi.conj() @ self.kinetic @ psi).real,
            "interaction_energy": p @ self.interaction,
            "potential_energy": p @ self.potential,
            "occupation_probabilities": local.mean(axis=0),
            "density": density,
            "number_variance": local @ levels**2 - density**2,
            "linear_entropy": 1 - (local**2).sum(axis=1),
            "von_neumann_entropy": [-sum(x * np.log(x) for x in site if x > 0) for site in local],
            "one_body_density_matrix": one_body,
            "one_body_spectrum": np.linalg.eigvalsh(one_body)[::-1],
            "density_density": symmetrise_matrix((n.T * p) @ n),
            "doublon_holon": symmetrise_matrix(((n == doublon).T * p) @ (n == holon)),
        }
        if density.sum() > 0:
            result["condensate_fraction"] = result["one_body_spectrum"][0] / density.sum()
        if model.is_grand_canonical:
            result["particle_number"] = density.sum()
        if model.lattice.dimension:
            connected = result["density_density"] - np.outer(density, density)
            result["momentum_distribution"] = compute_fourier_transform(model.lattice, one_body)
            result["structure_factor"] = compute_fourier_transform(model.lattice, connected)
        return result

    def compute_renyi_entropy(self, psi, region):
        tensor = np.zeros((self.model.n_max + 1,) * self.model.sites, complex)
        tensor[tuple(self.states.T)] = psi
        matrix = np.moveaxis(tensor, region, range(len(region)))
        matrix = matrix.reshape((self.model.n_max + 1) ** len(region), -1)
        return -np.log(np.sum(np.linalg.svd(matrix, compute_uv=False) ** 4))


def compute_fourier_transform(lattice, matrix):
    """(1/L) sum_ij matrix_ij exp(i q (r_j - r_i)), one wave vector at a time."""
    reciprocal = 2 * np.pi * np.linalg.inv(lattice.vectors).T
    result = np.zeros(lattice.shape)
    for index in np.ndindex(lattice.shape):
        q = [np.fft.fftfreq(n)[m] for n, m in zip(lattice.shape, index, strict=True)] @ reciprocal
        wave = np.exp(1j * lattice.positions @ q)
        result[index] = (wave.conj() @ matrix @ wave).real / lattice.sites
    return result


def assert_exact(observables, expected):
    assert observables.keys() == expected.keys()
    for name, value in expected.items():
        assert np.shape(observables[name].mean) == np.shape(value), name
        np.testing.assert_allclose(observables[name].mean, value, rtol=0, atol=1e-8, err_msg=name)
        assert not np.any(observables[name].error), name
