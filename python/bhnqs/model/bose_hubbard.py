"""The Bose-Hubbard model: a lattice, its couplings and the space of states."""

from functools import cached_property
from typing import Any

import numpy as np

from bhnqs.errors import InputError
from bhnqs.lattice.arrays import Floats, freeze_array
from bhnqs.lattice.lattice import Lattice
from bhnqs.lattice.limits import (
    MAX_OCCUPATION,
    MAX_SITE_COUNT,
    MIN_SCALE,
    check_coupling,
    check_integer,
)
from bhnqs.lattice.potential import Potential, load_potential
from bhnqs.lattice.symmetry import Symmetry, find_symmetry
from bhnqs.model.cutoff import compute_default_cutoff
from bhnqs.model.hopping import build_hopping
from bhnqs.model.mean_field import MeanField
from bhnqs.model.terms import Terms
from bhnqs.operators import FockSpace, Operator, PairTerms
lazy from bhnqs.runtime.tree import Tree


class BoseHubbard:
    """H = -t Σ_bonds (b†_i b_j + h.c.) + U/2 Σ n_i(n_i - 1) + V Σ_bonds n_i n_j + Σ ε_i n_i - μN.

    `t2` adds the hopping -t2 (b†_i b_j + h.c.) between second neighbours.
    ε_i is `potential`, a value per site or a file of them, plus `trap` times the squared distance
    from the centre. N is `particles`, by default one per site; with `mu` and no `particles` it is
    free. `n_max` is the largest occupation of a site, by default large enough not to matter.
    A model is immutable: `replace` and `sector` make new ones.
    """

    lattice: Lattice
    U: float
    t: float
    t2: float
    V: float
    potential: Floats | None
    trap: float
    mu: float | None
    site_energies: Floats  # ε_i, without μ
    n_max: int
    mean_field: MeanField
    _terms: Terms
    _arguments: dict[str, Any]  # as given, so that `replace` resolves the defaults anew

    def __init__(
        self,
        lattice: Lattice,
        U: float,
        t: float = 1.0,
        V: float = 0.0,
        potential: Potential | None = None,
        trap: float = 0.0,
        particles: int | None = None,
        mu: float | None = None,
        n_max: int | None = None,
        *,
        t2: float = 0.0,
    ) -> None:
        if not isinstance(lattice, Lattice):
            raise InputError(f"Expected a Lattice, such as Lattice.square(4, 4), not {lattice!r}.")
        U, t, V = check_coupling(U, "U"), check_coupling(t, "t"), check_coupling(V, "V")
        t2 = check_coupling(t2, "t2")
        if 0 < max(abs(U), abs(t), abs(t2), abs(V)) < MIN_SCALE:
            raise InputError(
                f"`U={U:g}`, `t={t:g}` and `V={V:g}` are all below {MIN_SCALE:g} in magnitude; "
                "give energies in units of t or U."
            )
        hopping = build_hopping(lattice, t, t2)
        pair_terms = V * PairTerms(lattice.bonds, np.ones(len(lattice.bonds))) if V else PairTerms()
        trap = check_coupling(trap, "trap")
        mu = None if mu is None else check_coupling(mu, "mu")
        values = None if potential is None else load_potential(potential, lattice)
        if n_max is not None:
            n_max = check_integer(n_max, "n_max", 1, MAX_OCCUPATION)
        if particles is not None:
            particles = check_integer(particles, "particles", 0, MAX_SITE_COUNT * MAX_OCCUPATION)
        energies = _compute_site_energies(lattice, values, trap)
        particle_count = _resolve_particle_count(lattice.sites, particles, mu, n_max)
        terms = Terms(
            lattice,
            hopping,
            U,
            pair_terms,
            energies,
            mu or 0.0,
            particle_count,
            n_max,
        )
        mean_field = MeanField(terms)
        arguments = {"lattice": lattice, "U": U, "t": t, "V": V, "potential": values, "trap": trap}
        # The stored arguments are part of a directory's digest, so an unused `t2` is left out.
        arguments |= {"t2": t2} if t2 else {}
        vars(self).update(
            arguments,
            t2=t2,
            mu=mu,
            site_energies=energies,
            n_max=n_max or compute_default_cutoff(terms, mean_field),
            mean_field=mean_field,
            _terms=terms,
            _arguments={**arguments, "particles": particles, "mu": mu, "n_max": n_max},
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A model is immutable; use model.replace({name}=...).")

    def __repr__(self) -> str:
        values: dict[str, float | None] = {"U": self.U, "t": self.t}
        values |= {name: getattr(self, name) or None for name in ("t2", "V", "trap")}
        values |= {"particles": self._terms.particles, "mu": self.mu, "n_max": self.n_max}
        parts = [f"{name}={value:g}" for name, value in values.items() if value is not None]
        parts += [] if self.potential is None else ["potential=[...]"]
        return f"BoseHubbard({self.lattice}, {', '.join(parts)})"

    @property
    def sites(self) -> int:
        return self.lattice.sites

    @property
    def is_grand_canonical(self) -> bool:
        return self._terms.particles is None

    @property
    def particles(self) -> int:
        if self._terms.particles is None:
            raise InputError("With `mu` alone N is not fixed; set `particles`, or select a sector.")
        return self._terms.particles

    @property
    def has_explicit_cutoff(self) -> bool:
        """Whether the cutoff is part of the model, rather than a default."""
        return self._terms.n_max is not None

    @property
    def has_convex_energy(self) -> bool:
        """Whether E(N) is assumed to be convex: on a lattice with only U > 0 and a trap."""
        return self.U > 0 and not self.V and self.potential is None and self.lattice.dimension > 0

    @property
    def space(self) -> FockSpace:
        return FockSpace(self.sites, self.n_max, self._terms.particles)

    @cached_property
    def energy_operators(self) -> dict[str, Operator]:
        """The parts of H + μN, by the names of their observables."""
        return self._terms.build_energy_operators(self.space)

    @cached_property
    def hamiltonian(self) -> Operator:
        """H, with -μN. The solvers take this operator, and read no coupling."""
        chemical_term = Operator.from_terms(self.space, site_energies=-self._terms.mu)
        return sum(self.energy_operators.values(), chemical_term)

    @cached_property
    def symmetry(self) -> Symmetry:
        return find_symmetry(self.lattice, self.site_energies)

    def sector(self, particles: int) -> BoseHubbard:
        """The model at this N. It keeps μ, and a cutoff that was given."""
        return self.replace(particles=particles)

    def replace(self, **changes: Any) -> BoseHubbard:
        """The model with some arguments changed. Defaults are resolved anew."""
        return BoseHubbard(**(self._arguments | changes))

    def compute_spread_density(self) -> Floats:
        """The mean-field density; but uniform if U < 0, and without the pattern that V causes.

        A cluster of N bosons has a weight of density^N. So an initial state with a localised
        density would exclude most positions of the cluster, perhaps the best one. Likewise a
        density wave would exclude its other positions, between which the ground state may tunnel.
        """
        if self.hamiltonian.scales.contact_attraction:
            return np.full(self.sites, self.mean_field.density.mean())
        if not self.V:
            return self.mean_field.density
        U = self.U + self.hamiltonian.scales.pair_repulsion
        return self.replace(U=U, V=0, n_max=self.n_max).mean_field.density

    def to_tree(self) -> Tree:
        """Everything that `from_tree` needs, with values in place of file names."""
        return self._arguments | {"lattice": self.lattice.to_tree(), "cutoff": self.n_max}

    @classmethod
    def from_tree(cls, tree: Tree) -> BoseHubbard:
        arguments = {**tree, "lattice": Lattice.from_tree(tree["lattice"])}
        cutoff = arguments.pop("cutoff")
        model = cls(**arguments)
        vars(model)["n_max"] = int(cutoff)  # the shapes of stored parameters depend on it
        return model


def _compute_site_energies(lattice: Lattice, potential: Floats | None, trap: float) -> Floats:
    if trap and not lattice.dimension:
        raise InputError(
            f"`trap={trap:g}` needs positions, which a graph from `edges` lacks; "
            "give each site's energy with `potential`."
        )
    energies = trap * ((lattice.positions - lattice.positions.mean(axis=0)) ** 2).sum(axis=1)
    return freeze_array(energies if potential is None else energies + potential, np.float64)


def _resolve_particle_count(
    sites: int, particles: int | None, mu: float | None, n_max: int | None
) -> int | None:
    if particles is None and mu is not None:
        return None
    if particles is None and n_max == 1:
        raise InputError(
            f"With `n_max=1`, the default of one boson per site fills all {sites} sites and "
            f"nothing can move; set `particles` ({sites // 2} is half filling) or `mu`."
        )
    particles = sites if particles is None else particles
    if (min_cutoff := -(-particles // sites)) > MAX_OCCUPATION:
        raise InputError(
            f"{particles} bosons do not fit on {sites} sites, each of which holds at most "
            f"{MAX_OCCUPATION}; use `particles={sites * MAX_OCCUPATION}` or fewer."
        )
    if n_max is not None and min_cutoff > n_max:
        raise InputError(
            f"{particles} bosons do not fit on {sites} sites with `n_max={n_max}`; "
            f"use `n_max={min_cutoff}` or more."
        )
    return particles
