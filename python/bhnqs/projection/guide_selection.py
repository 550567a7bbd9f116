"""Selects the guide of a projection: the input state, a corrected copy of it, or a new state."""

import dataclasses
import functools
import math
from collections.abc import Callable

from bhnqs.errors import CalculationError
from bhnqs.lattice.arrays import Floats
from bhnqs.optimisation import optimise_state
from bhnqs.optimisation.slow_modes import has_inequivalent_minima
from bhnqs.projection.guiding_function import Guide
from bhnqs.projection.undersampling import build_guides, select_guide
from bhnqs.runtime import Job
from bhnqs.settings import Ansatz, OptimisationSettings, SamplingSettings
from bhnqs.variational import State
from bhnqs.variational.initialisation import compute_class_means

# A bias needs no correction if it is below both of these limits. The second does not depend on the
# tolerance, because a continued run may have a lower tolerance but keeps its guide.
_NEGLIGIBLE_BIAS_PER_TOLERANCE = 0.3
_NEGLIGIBLE_FRACTION_OF_KINETIC = 1e-5
_MAX_BIAS_PER_KINETIC = 1e-3  # a guide is rejected if its bias exceeds this and the tolerance
_ENERGY_MARGIN = 0.1  # in standard deviations of H: about four errors of `Guide.energy`
_MAX_CORRECTION_COUNT = 3


def prepare_guide(state: State, tolerance: float, repair: bool, job: Job, seed: int) -> Guide:
    """Return `state` as the guide, unless `repair` is set and the state is metastable or has an
    undersampling bias that is not negligible. `tolerance` is the total energy's target error."""
    if stored := job.load_state():
        return Guide.from_tree(stored, state)
    job.report_progress(0, None, "examining the guide")
    model = state.model
    original = guide = build_guides(state, 0, 0, job, seed)[0]
    negligible_bias = _compute_negligible_bias(original, tolerance)

    def correct_state(candidate: State) -> Guide:
        return correct_guide(candidate, tolerance, job, seed, original)

    @functools.cache
    def optimise_guide(ansatz_name: str) -> Guide:
        method = Ansatz(ansatz_name), OptimisationSettings(), SamplingSettings()
        stage = job.create_auxiliary_stage(ansatz_name, [])
        new = correct_state(optimise_state(model, *method, stage, seed).state)
        return dataclasses.replace(new, repair_description=f"a newly optimised {ansatz_name} state")

    # Of the ansatzes, only conv finds the balance between modes that are not equivalent.
    needs_network = has_inequivalent_minima(model) and state.ansatz.name != "conv"
    build_alternative = functools.partial(optimise_guide, "conv" if needs_network else "jmb")
    alternative = _find_alternative_mode(original, build_alternative)
    if alternative and not repair and alternative.energy < original.energy:
        raise CalculationError(
            "The state may be metastable: a state with another density has a lower energy, "
            f"{alternative.energy / model.sites:.6g} per site. Omit `repair=False`."
        )
    if alternative and repair:
        guide = min(
            original, optimise_guide("conv"), alternative, key=lambda candidate: candidate.energy
        )
    defect = "may be metastable, since another state has a lower energy"
    if guide is original:
        bias = original.undersampling_bias / model.sites
        defect = f"underestimates rare configurations, with a bias of about {bias:.1g} per site"
        if repair and guide.undersampling_bias > negligible_bias:
            guide = correct_state(state)
    if repair and guide.undersampling_bias > tolerance:
        network = optimise_guide("conv")
        is_less_biased = network.undersampling_bias < guide.undersampling_bias
        if is_less_biased and not _has_lower_energy(guide, network):
            guide = network
    _check_bias(guide, tolerance, repair)
    if guide.repair_description:
        job.add_note(
            f"The state {defect}, so the walkers are guided by {guide.repair_description}."
        )
    job.save_state(guide.to_tree())
    return guide


def correct_guide(
    state: State, tolerance: float, job: Job, seed: int, reference: Guide | None = None
) -> Guide:
    """Return `state` as a guide, with its rare occupations raised as far as `tolerance` requires.
    `reference` is any guide of the same model, if one has been sampled."""
    reference = reference or build_guides(state, 0, 0, job, seed)[0]
    max_bias = _compute_negligible_bias(reference, tolerance)
    return select_guide(build_guides(state, _MAX_CORRECTION_COUNT, max_bias, job, seed), tolerance)


def _compute_negligible_bias(guide: Guide, tolerance: float) -> float:
    return min(
        _NEGLIGIBLE_BIAS_PER_TOLERANCE * tolerance, _NEGLIGIBLE_FRACTION_OF_KINETIC * guide.hop_rate
    )


def _check_bias(guide: Guide, tolerance: float, repair: bool) -> None:
    bias, site_count = guide.undersampling_bias, guide.state.model.sites
    if bias > (max_bias := max(tolerance, _MAX_BIAS_PER_KINETIC * guide.hop_rate)):
        remedy = "Optimise the state with a larger `effort`" if repair else "Omit `repair=False`"
        raise CalculationError(
            "The guiding wavefunction underestimates the amplitudes of rare configurations. The "
            f"estimated energy bias is {bias / site_count:.1g} per site, above the limit of "
            f"{max_bias / site_count:.1g}. {remedy}, or use a larger `target_error`."
        )


def _find_alternative_mode(guide: Guide, build_alternative: Callable[[], Guide]) -> Guide | None:
    """Return an independently optimised guide if it indicates that `guide` may be metastable.

    Walkers stay in the mode of their guide's |ψ|², because tunnelling takes exponentially long.
    Several modes require attraction, interactions between sites, or a potential with several wells.
    """
    model = guide.state.model
    can_break_symmetry = model.hamiltonian.scales.can_break_symmetry
    if not can_break_symmetry and not _has_different_density(guide, model.mean_field.density):
        return None
    alternative = build_alternative()
    is_lower = can_break_symmetry and _has_lower_energy(alternative, guide)
    return alternative if is_lower or _has_different_density(guide, alternative.density) else None


def _has_lower_energy(first: Guide, second: Guide) -> bool:
    """Whether the energy of `first` is significantly below that of `second`."""
    margin = _ENERGY_MARGIN * math.sqrt(first.variance + second.variance)
    margin += _NEGLIGIBLE_FRACTION_OF_KINETIC * second.hop_rate
    return first.energy < second.energy - margin


def _has_different_density(guide: Guide, density: Floats) -> bool:
    """Whether `guide.density` differs from `density` by more than a typical variational error."""
    orbit = guide.state.model.symmetry.site_orbit
    difference = abs(compute_class_means(guide.density - density, orbit)[orbit])
    moved_bosons = difference.sum() / 2
    return bool(difference.max() > 0.3 or moved_bosons > max(0.4, 0.05 * density.sum()))
