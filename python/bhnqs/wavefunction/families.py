"""The table of ansatzes, and the defaults of their settings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bhnqs.errors import InputError
from bhnqs.lattice import build_windows
from bhnqs.model import BoseHubbard
from bhnqs.settings.method import Ansatz
from bhnqs.wavefunction.features import (
    Features,
    build_charge_features,
    build_holon_doublon_features,
    build_holon_doublon_multiplon_features,
    build_one_hot_features,
    build_projectors,
    build_quadratic_features,
)

type FeatureMap = Callable[[BoseHubbard], Features]


@dataclass(frozen=True)
class Family:
    """A classic state, which is a product of `factors`, or a network on a reference state."""

    build_visible_features: FeatureMap | None = None  # the features of an RBM's visible biases
    build_coupled_features: FeatureMap | None = None  # the features of an RBM's weights
    # Hidden units take the values 0 to n_max, and have a quadratic bias.
    is_multivalued: bool = False
    is_convolutional: bool = False  # filters act on windows, in all orientations
    default_alpha: int = 2
    factors: tuple[str, ...] = ()

    @property
    def is_rbm(self) -> bool:
        """Whether each hidden unit is connected to every site."""
        return self.build_coupled_features is not None


FAMILIES = {
    "gutzwiller": Family(factors=("gutzwiller",)),
    "mb": Family(factors=("gutzwiller", "many_body")),
    "jastrow": Family(factors=("jastrow",)),
    "jmb": Family(factors=("jastrow", "many_body")),
    "naive": Family(build_charge_features, build_charge_features, default_alpha=1),
    "OH": Family(build_one_hot_features, build_one_hot_features, default_alpha=1),
    "HD": Family(build_holon_doublon_multiplon_features, build_holon_doublon_features),
    "A": Family(build_quadratic_features, build_charge_features),
    "B": Family(build_quadratic_features, build_charge_features, is_multivalued=True),
    "C": Family(build_quadratic_features, build_quadratic_features, is_multivalued=True),
    "conv": Family(is_convolutional=True),
}

CONV_SIZES = ("filters", "window", "depth")

# The defaults of conv with backflow at depth 1, by dimension. A graph has dimension 0.
_BACKFLOW_FILTER_COUNTS = {0: 32, 1: 32, 2: 32, 3: 8}
_BACKFLOW_WINDOWS = {0: 7, 1: 65, 2: 9, 3: 5}  # on a lattice, 65 to 81 sites
_MAX_SMALL_SITE_COUNT, _REDUCED_FILTER_COUNT = 20, 16
_NARROW_WINDOWS = {0: 5, 1: 9, 2: 5, 3: 3}  # in a potential, or without backflow
# The defaults of conv without backflow.
_PLAIN_UNIT_COUNT = 96  # filters × orientations
_MAX_PLAIN_FILTER_COUNT = 16
_MAX_HIDDEN_UNIT_COUNT = 2**24


def get_family(ansatz: Ansatz) -> Family:
    """With `hidden_values='pm1'`, OH couples to all projectors (Vargas-Calderón et al.)."""
    if ansatz.name == "OH" and ansatz.hidden_values == "pm1":
        return Family(build_projectors, build_projectors, default_alpha=1)
    return FAMILIES[ansatz.name]


def list_classic_factors(ansatz: Ansatz) -> tuple[str, ...]:
    """The factors of a classic state, or of a network's reference state."""
    return FAMILIES["jmb" if ansatz.reference == "jmb" else ansatz.name].factors


def count_translations(model: BoseHubbard, ansatz: Ansatz) -> int:
    """The number of an RBM's hidden units that share one filter."""
    return len(model.symmetry.translations) if ansatz.symmetric else 1


def resolve_ansatz(model: BoseHubbard, ansatz: Ansatz) -> Ansatz:
    """Fill in the defaults of `ansatz`, and reject settings that do not apply to it."""
    family = FAMILIES[ansatz.name]
    if family.factors:
        _reject_settings(ansatz, "alpha", "hidden", *CONV_SIZES, "backflow", "hidden_values")
        _reject_settings(ansatz, "reference", "freeze_reference", "parameter_type")
        return ansatz
    ansatz = ansatz.replace(
        reference=ansatz.reference or "jmb", freeze_reference=bool(ansatz.freeze_reference)
    )
    if family.is_convolutional:
        _reject_settings(ansatz, "alpha", "hidden", "hidden_values", "parameter_type")
        return _resolve_conv_sizes(model, ansatz.replace(backflow=ansatz.backflow is not False))
    _reject_settings(ansatz, *CONV_SIZES, "backflow")
    if family.is_multivalued:
        _reject_settings(ansatz, "hidden_values")
    else:
        # With imaginary parameters, ψ is real only for h = ±1.
        default_values = "pm1" if ansatz.parameter_type == "imaginary" else "01"
        ansatz = ansatz.replace(hidden_values=ansatz.hidden_values or default_values)
    return _resolve_unit_count(model, ansatz, family)


def count_hidden_units(model: BoseHubbard, ansatz: Ansatz) -> int:
    """The number of hidden units of a resolved RBM ansatz; 0 for any other ansatz."""
    return ansatz.hidden or (ansatz.alpha or 0) * model.sites


def _resolve_conv_sizes(model: BoseHubbard, ansatz: Ansatz) -> Ansatz:
    def count_orientations(window: int) -> int:
        return int(build_windows(model.lattice, window, bool(ansatz.backflow)).tap.shape[1])

    dimension, depth = model.lattice.dimension, ansatz.depth or 1
    # A potential makes many sites defects. Wide windows then cost much, and gain little.
    has_potential = np.ptp(model.site_energies) > 0
    window = _NARROW_WINDOWS[dimension]
    if ansatz.backflow:
        window = window if has_potential else _BACKFLOW_WINDOWS[dimension]
        # A window that wraps around only some axes loses orientations, and with them the training.
        if depth == 2 and count_orientations(window + 2) == count_orientations(window):
            window += 2
    window = ansatz.window or window
    orientation_count = count_orientations(window)
    if ansatz.backflow:
        filters = _BACKFLOW_FILTER_COUNTS[dimension]
        if has_potential or model.sites <= _MAX_SMALL_SITE_COUNT:
            filters = min(filters, _REDUCED_FILTER_COUNT)
        filters *= depth
    elif depth == 2:
        filters = _MAX_PLAIN_FILTER_COUNT
    else:
        filters = min(max(2, -(-_PLAIN_UNIT_COUNT // orientation_count)), _MAX_PLAIN_FILTER_COUNT)
    filters = ansatz.filters or filters
    _check_unit_count(filters * orientation_count * model.sites, "filters", filters)
    return ansatz.replace(window=window, filters=filters, depth=depth)


def _resolve_unit_count(model: BoseHubbard, ansatz: Ansatz, family: Family) -> Ansatz:
    if ansatz.alpha and ansatz.hidden:
        raise InputError(
            f"`alpha={ansatz.alpha}` and `hidden={ansatz.hidden}` both set the number of hidden "
            "units; use one of them."
        )
    if not ansatz.hidden:
        ansatz = ansatz.replace(alpha=ansatz.alpha or family.default_alpha)
    unit_count = count_hidden_units(model, ansatz)
    _check_unit_count(unit_count, "alpha" if ansatz.alpha else "hidden", ansatz.alpha or unit_count)
    if unit_count % (translation_count := count_translations(model, ansatz)):
        raise InputError(
            f"`hidden={unit_count}` is incompatible with the model's {translation_count} "
            f"translations; use a multiple of {translation_count}, or `symmetric=False`."
        )
    return ansatz


def _check_unit_count(unit_count: int, setting: str, value: int) -> None:
    if unit_count > _MAX_HIDDEN_UNIT_COUNT:
        raise InputError(
            f"`{setting}={value}` gives {unit_count} hidden units, above the limit of "
            f"{_MAX_HIDDEN_UNIT_COUNT}; use a smaller value."
        )


def _reject_settings(ansatz: Ansatz, *names: str) -> None:
    for name in names:
        if (value := getattr(ansatz, name)) not in (getattr(Ansatz(), name), False):
            raise InputError(
                f"`{name}={value!r}` does not apply to `ansatz={ansatz.name!r}`; "
                "omit it, or choose another ansatz."
            )
