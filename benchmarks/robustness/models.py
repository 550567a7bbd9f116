"""Random models of the kinds that users study, as keyword arguments of `bhnqs.run`."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bhnqs import Lattice

type Settings = dict[str, Any]

MAX_SMALL_DIMENSION = 100_000  # Fock states without a cutoff

# (lattice, shape, whether it may be periodic)
_SMALL_LATTICES = [
    *(("chain", (length,), True) for length in range(5, 13)),
    ("square", (3, 3), True),
    ("square", (4, 3), True),
    ("square", (4, 4), True),
    ("square", (4, 2), False),
    ("triangular", (3, 3), True),
    ("triangular", (4, 3), True),
    ("honeycomb", (2, 2), False),
    ("honeycomb", (3, 3), True),
    ("kagome", (2, 2), False),
    ("cubic", (2, 2, 2), False),
    ("cubic", (3, 2, 2), False),
]
_LARGE_LATTICES = [
    ("chain", (24,), True),
    ("chain", (40,), True),
    ("square", (6, 6), True),
    ("square", (12, 3), True),
    ("triangular", (6, 6), True),
    ("honeycomb", (4, 4), True),
    ("kagome", (3, 3), True),
    ("cubic", (4, 3, 3), True),
]


@dataclass(frozen=True)
class Geometry:
    lattice: Lattice
    settings: Settings
    random: np.random.Generator

    @property
    def site_count(self) -> int:
        return self.lattice.sites

    @property
    def critical_U(self) -> float:
        """An estimate of U/t at the tip of the first Mott lobe."""
        coordination = 2 * len(self.lattice.bonds) / self.site_count
        return max(6.5 * coordination - 9.5, 3.3)

    def draw_log_uniform(self, low: float, high: float) -> float:
        return float(f"{math.exp(self.random.uniform(math.log(low), math.log(high))):.3g}")

    def draw_particle_count(self, min_filling: float, max_filling: float) -> int:
        return max(2, round(self.site_count * self.random.uniform(min_filling, max_filling)))

    def draw_disorder(self, min_width: float, max_width: float) -> list[float]:
        width = self.draw_log_uniform(min_width, max_width)
        return self.random.uniform(-width, width, self.site_count).round(3).tolist()

    def draw_perturbation(self) -> Settings:
        """No potential, or weak disorder, which slightly splits the degenerate modes."""
        return {"potential": self.draw_disorder(0.1, 1)} if self.random.random() < 0.6 else {}

    def compute_squared_radii(self) -> np.ndarray:
        positions = self.lattice.positions
        return ((positions - positions.mean(axis=0)) ** 2).sum(axis=1)


def draw_trap(geometry: Geometry) -> Settings:
    """One to three Mott plateaus at t = 0, with the outermost sites empty."""
    U = geometry.critical_U * geometry.draw_log_uniform(0.5, 6)
    mu = U * (geometry.random.integers(3) + geometry.random.uniform(0.3, 0.95))
    radii = geometry.compute_squared_radii()
    trap = mu / (np.ptp(radii) * geometry.random.uniform(0.15, 0.9) or 1)
    occupations = np.ceil((mu - trap * (radii - radii.min())) / U).clip(0)
    particles = int(occupations.sum() + geometry.random.integers(-1, 2))
    return {"U": round(U, 2), "trap": round(float(trap), 3), "particles": max(2, particles)}


def draw_weak_disorder(geometry: Geometry) -> Settings:
    return {
        "U": geometry.draw_log_uniform(0.5, 2 * geometry.critical_U),
        "particles": geometry.draw_particle_count(0.4, 1.3),
        "potential": geometry.draw_disorder(0.2, 3),
    }


def draw_strong_disorder(geometry: Geometry) -> Settings:
    return {
        "U": geometry.draw_log_uniform(2, 60),
        "particles": geometry.draw_particle_count(0.4, 1.3),
        "potential": geometry.draw_disorder(8, 100),
    }


def draw_attraction(geometry: Geometry) -> Settings:
    particles = int(geometry.random.integers(3, 8))
    U = -geometry.draw_log_uniform(1.5, 15) * geometry.lattice.coordination / particles
    settings = {"U": round(U, 2), "particles": particles}
    if geometry.random.random() < 0.3:
        return settings | {"trap": geometry.draw_log_uniform(0.01, 0.3)}
    return settings | geometry.draw_perturbation()


def draw_density_wave(geometry: Geometry) -> Settings:
    V = geometry.draw_log_uniform(1.5, 12)
    settings = {"V": V} | geometry.draw_perturbation()
    if geometry.random.random() < 0.5:
        particles = geometry.site_count // 2 - int(geometry.random.integers(2))
        return settings | {"U": 0, "n_max": 1, "particles": max(2, particles)}
    U = round(V * geometry.lattice.coordination * geometry.random.uniform(0.5, 1.5), 2)
    particles = geometry.site_count // int(geometry.random.integers(1, 3))
    return settings | {"U": U, "particles": particles}


def draw_neighbour_attraction(geometry: Geometry) -> Settings:
    V = -geometry.draw_log_uniform(0.3, 4)
    settings = {"V": V, "particles": min(geometry.draw_particle_count(0.25, 0.7), 12)}
    if geometry.random.random() < 0.4:
        settings |= {"U": 0, "n_max": 1}
    else:
        settings["U"] = round(-V * geometry.lattice.coordination * geometry.random.uniform(1, 4), 2)
    return settings | geometry.draw_perturbation()


def draw_double_well(geometry: Geometry) -> Settings:
    x = geometry.lattice.positions[:, 0]
    coordinate = 2 * (x - x.min()) / np.ptp(x) - 1
    barrier, tilt = geometry.draw_log_uniform(3, 25), geometry.random.uniform(0, 0.3)
    return {
        "U": geometry.draw_log_uniform(0.3, 10),
        "particles": geometry.draw_particle_count(0.3, 0.9),
        "potential": (barrier * (1 - coordinate**2) ** 2 + tilt * coordinate).round(3).tolist(),
    }


def draw_doped_mott(geometry: Geometry) -> Settings:
    doping = int(geometry.random.choice([-2, -1, 1, 2]))
    U = geometry.critical_U * geometry.draw_log_uniform(2, 15)
    return {"U": round(U, 2), "particles": geometry.site_count + doping}


def draw_deep_mott(geometry: Geometry) -> Settings:
    filling = 1 + int(geometry.random.random() < 0.3)
    U = filling * geometry.critical_U * geometry.draw_log_uniform(2, 30)
    return {"U": round(U, 2), "particles": filling * geometry.site_count}


def draw_high_filling(geometry: Geometry) -> Settings:
    particles = geometry.draw_particle_count(1.8, 5)
    return {"U": geometry.draw_log_uniform(0.2, 30), "particles": particles}


def draw_low_filling(geometry: Geometry) -> Settings:
    particles = geometry.draw_particle_count(0.1, 0.35)
    return {"U": geometry.draw_log_uniform(0.5, 100), "particles": particles}


def draw_graph_couplings(geometry: Geometry) -> Settings:
    particles = geometry.draw_particle_count(0.4, 1.3)
    settings = {"U": geometry.draw_log_uniform(1, 40), "particles": particles}
    return settings | geometry.draw_perturbation()


KINDS: dict[str, Callable[[Geometry], Settings]] = {
    "trap": draw_trap,
    "weak disorder": draw_weak_disorder,
    "strong disorder": draw_strong_disorder,
    "attraction": draw_attraction,
    "V > 0": draw_density_wave,
    "V < 0": draw_neighbour_attraction,
    "double well": draw_double_well,
    "doped Mott": draw_doped_mott,
    "deep Mott": draw_deep_mott,
    "high filling": draw_high_filling,
    "low filling": draw_low_filling,
    "graph": draw_graph_couplings,
}


def draw_model(seed: int, index: int, is_large: bool = False) -> tuple[str, Settings]:
    """The kind and the settings of model `index` of `seed`. The kinds alternate."""
    kind = list(KINDS)[index % len(KINDS)]
    random = np.random.default_rng([seed, index, is_large])
    while True:
        is_open = kind in ("trap", "double well") or random.random() < 0.4
        if kind == "graph":
            geometry = _draw_graph(random, is_large)
        else:
            geometry = _draw_lattice(random, is_large, is_open)
        settings = geometry.settings | KINDS[kind](geometry)
        if is_large or _count_states(geometry.site_count, settings) <= MAX_SMALL_DIMENSION:
            return kind, settings


def _draw_lattice(random: np.random.Generator, is_large: bool, is_open: bool) -> Geometry:
    lattices = _LARGE_LATTICES if is_large else _SMALL_LATTICES
    name, shape, may_be_periodic = lattices[random.integers(len(lattices))]
    boundary = "periodic" if may_be_periodic and not is_open else "open"
    settings = {"lattice": name, "shape": "x".join(map(str, shape)), "boundary": boundary}
    return Geometry(Lattice.from_shape(shape, name, boundary), settings, random)


def _draw_graph(random: np.random.Generator, is_large: bool) -> Geometry:
    """A random tree with additional random bonds, and a random factor on t for each bond."""
    site_count = int(random.integers(24, 37) if is_large else random.integers(5, 11))
    bonds = {(int(random.integers(site)), site) for site in range(1, site_count)}
    pairs = itertools.combinations(range(site_count), 2)
    bonds |= {pair for pair in pairs if random.random() < 1.5 / site_count}
    factors = random.uniform(0.3, 1.5, len(bonds)).round(2).tolist()
    edges = [(*bond, factor) for bond, factor in zip(sorted(bonds), factors, strict=True)]
    return Geometry(Lattice.from_edges(sorted(bonds), factors), {"edges": edges}, random)


def _count_states(site_count: int, settings: Settings) -> int:
    particles = settings["particles"]
    if settings.get("n_max") == 1:
        return math.comb(site_count, particles)
    return math.comb(site_count + particles - 1, particles)
