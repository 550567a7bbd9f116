"""The names of the built-in observables, and which of them a model has."""

from bhnqs.model import BoseHubbard

ENERGY_NAMES = ("energy", "energy_per_site")
RENYI_ENTROPY = "renyi_entropy"
SUPERFLUID_NAMES = ("superfluid_fraction", "superfluid_fraction_by_axis")

_GENERAL_NAMES = (
    *("kinetic_energy", "interaction_energy", "potential_energy", "occupation_probabilities"),
    *("density", "number_variance", "linear_entropy", "von_neumann_entropy"),
    *("density_density", "doublon_holon"),
    *("one_body_density_matrix", "one_body_spectrum", "condensate_fraction"),
)
_MOMENTUM_NAMES = ("structure_factor", "momentum_distribution")
_OTHER_NAMES = ("particle_number", "jastrow_potential", "jastrow_potential_momentum")

RESERVED_NAMES = frozenset(
    (
        *ENERGY_NAMES,
        RENYI_ENTROPY,
        *SUPERFLUID_NAMES,
        *_GENERAL_NAMES,
        *_MOMENTUM_NAMES,
        *_OTHER_NAMES,
    )
)


def list_sampled_observables(model: BoseHubbard, is_ground_state: bool) -> list[str]:
    """The built-in observables that have a statistical error."""
    names = [*_GENERAL_NAMES, *(_MOMENTUM_NAMES if model.lattice.dimension else ())]
    if is_ground_state:
        return [*names, *(SUPERFLUID_NAMES if model.lattice.periodic_axes else ())]
    return [*names, *(["particle_number"] if model.is_grand_canonical else [])]
