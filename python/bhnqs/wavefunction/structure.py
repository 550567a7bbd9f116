"""The tables that define how a state's amplitudes depend on its parameters.

They are chosen once, from the model's mean field, symmetry and geometry, and are stored with the
parameters. A change to the rules that choose them therefore cannot alter a stored state.
"""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bhnqs.lattice import build_windows
from bhnqs.lattice.limits import MAX_OCCUPATION
from bhnqs.lattice.windows import Windows
from bhnqs.model import BoseHubbard
from bhnqs.runtime import Tree
from bhnqs.settings.method import Ansatz
from bhnqs.wavefunction import backflow, features, sharing
from bhnqs.wavefunction.families import get_family, list_classic_factors
from bhnqs.wavefunction.features import Features
from bhnqs.wavefunction.sharing import Indices


@dataclass(frozen=True, eq=False)
class Structure:
    """A field is None if the ansatz lacks the factor that reads it."""

    filling: int  # the occupation at which the field and the features of an RBM vanish
    site_class: Indices  # [site]; the sites of a class share their on-site parameters
    has_field: bool  # whether each site class has a term linear in n
    on_site_constant: NDArray[np.float64]  # [n]: the part of log ψ that has no parameter
    centre: Indices | None  # [site]: the occupation at which the Jastrow factor's charge is 0
    many_body_centre: Indices | None  # [site]: holons have one boson fewer, doublons one more
    pair_class: Indices | None  # [site, site]; the pairs of a class share ν
    visible_features: Features | None  # [site class, feature, n]: of the visible biases
    coupled_features: Features | None  # [feature, level]: of the weights
    level_offset: Indices  # [site]: the level minus the occupation
    windows: Windows | None  # the windows of conv
    translations: Indices | None  # [translation, site]: the tap of an RBM's filter for each site
    translation_period: int | None  # the number of translations along the first axis
    kernel_class: Indices | None = None  # [site, site]; the pairs of a class share their kernels
    kernels: NDArray[np.float64] | None = None  # [class, kernel]: of the backflow's potential

    @property
    def filter_centre(self) -> Indices:
        """[site]: the occupation at which the features of conv's filters vanish."""
        assert self.coupled_features is not None
        return features.find_origin_level(self.coupled_features) - self.level_offset

    def to_tree(self) -> Tree:
        return {
            "filling": self.filling,
            "site_class": self.site_class,
            "has_field": self.has_field,
            "on_site_constant": self.on_site_constant,
            "centre": self.centre,
            "many_body_centre": self.many_body_centre,
            "pair_class": _narrow_indices(self.pair_class),
            "visible_features": self.visible_features,
            "coupled_features": self.coupled_features,
            "level_offset": self.level_offset,
            "windows": self.windows and dataclasses.asdict(self.windows),
            "translations": _narrow_indices(self.translations),
            "translation_period": self.translation_period,
            "kernel_class": _narrow_indices(self.kernel_class),
            "kernels": self.kernels,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Structure:
        values: Tree = tree | {"windows": tree["windows"] and Windows(**tree["windows"])}
        for name in ("pair_class", "translations", "kernel_class"):
            values[name] = None if tree.get(name) is None else tree[name].astype(np.int32)
        return cls(**values)


def choose_structure(model: BoseHubbard, ansatz: Ansatz) -> Structure:
    """The structure of a new state. `ansatz` has its defaults filled in."""
    structure = choose_base_structure(model, ansatz)
    if structure.centre is not None:
        pair_class = sharing.compute_pair_classes(model, ansatz.symmetric)
        structure = dataclasses.replace(structure, pair_class=pair_class)
    if not get_family(ansatz).is_convolutional:
        return structure
    centre = _choose_centres(model, structure.site_class)
    class_centre = centre[sharing.find_representative_sites(structure.site_class)]
    visible = features.build_site_ramps(class_centre, model.n_max)
    structure = dataclasses.replace(structure, visible_features=visible)
    # Filters that act on the deviation from the mean field apply to every plateau of a trap. But
    # the mean field of a cluster or a density wave may have another position than the ground state.
    if model.hamiltonian.scales.can_break_symmetry:
        centre = np.full(model.sites, structure.filling)
    if not ansatz.backflow:
        return attach_ramps(structure, model, centre)
    if not np.ptp(centre) and model.mean_field.density.mean() < 0.5:
        centre = np.zeros_like(centre)  # fewer sites are defects: the bosons, not the empty sites
    kernel_class, kernels = backflow.build_kernels(model)
    structure = dataclasses.replace(structure, kernel_class=kernel_class, kernels=kernels)
    return attach_ramps(structure, model, centre)


def choose_base_structure(model: BoseHubbard, ansatz: Ansatz) -> Structure:
    """A structure without the pair classes and the features of conv, which differ in format 1."""
    family, factors = get_family(ansatz), list_classic_factors(ansatz)
    site_class = sharing.compute_site_classes(model, ansatz.symmetric)
    centre = _choose_centres(model, site_class)
    condensate = np.array([-0.5 * math.lgamma(n + 1) for n in range(model.n_max + 1)])
    visible = coupled = translations = period = None
    if family.build_visible_features and family.build_coupled_features:
        visible = np.tile(family.build_visible_features(model), (site_class.max() + 1, 1, 1))
        coupled = family.build_coupled_features(model)
        translations = sharing.compute_translation_taps(model, ansatz.symmetric)
        period = model.symmetry.translation_shape[0] if len(translations) > 1 else 1
    windows = None
    if ansatz.window:
        windows = build_windows(model.lattice, ansatz.window, is_round=bool(ansatz.backflow))
    return Structure(
        filling=features.compute_filling(model),
        site_class=site_class,
        has_field=bool(factors and (site_class.any() or model.is_grand_canonical)),
        on_site_constant=condensate * (ansatz.reference != "flat"),
        centre=centre if "jastrow" in factors else None,
        many_body_centre=centre if "many_body" in factors else None,
        pair_class=None,
        visible_features=visible,
        coupled_features=coupled,
        level_offset=np.zeros(model.sites, int),
        windows=windows,
        translations=translations,
        translation_period=period,
    )


def attach_ramps(structure: Structure, model: BoseHubbard, centre: Indices | None) -> Structure:
    """Couple the filters to the charges n - `centre` [site], or if that is None to n - filling."""
    if centre is None or model.n_max + np.ptp(centre) > MAX_OCCUPATION:  # a level is one byte
        centre = np.full(model.sites, structure.filling)
    ramps = features.build_ramps(model, centre)
    return dataclasses.replace(
        structure, coupled_features=ramps, level_offset=centre.max() - centre
    )


def _choose_centres(model: BoseHubbard, site_class: Indices) -> Indices:
    if site_class.any():
        return features.round_mean_field_density(model)
    return np.full(model.sites, features.compute_filling(model))


def _narrow_indices(indices: Indices | None) -> Indices | None:
    """Convert a table of sites² indices to the smallest integer type that holds them."""
    return None if indices is None else indices.astype(np.min_scalar_type(indices.max()))
