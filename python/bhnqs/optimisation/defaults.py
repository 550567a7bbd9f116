"""The defaults of the optimiser's settings."""

import math

from bhnqs.runtime import check_memory
from bhnqs.settings.method import OptimisationSettings
from bhnqs.variational import State
from bhnqs.variational.cost import CostModel

MAX_DENSE_PARAMETER_COUNT = 4000
_DOUBLING_STEP_COUNT = 150  # steps until a convolutional ansatz's sample count has doubled
_MAX_SAMPLE_GROWTH = 8
_BACKFLOW_DOUBLING_STEP_COUNT, _MAX_BACKFLOW_SAMPLE_COUNT = 250, 1536
_PROBE_WEIGHT = 2e-4


def count_free_parameters(state: State) -> int:
    """The number of leading parameters that the optimiser changes."""
    layout = state.layout
    return (
        layout.network_parameter_count if state.ansatz.freeze_reference else layout.parameter_count
    )


def compute_learning_rate(state: State) -> float:
    model, scales = state.model, state.model.hamiltonian.scales
    if not state.layout.backflow:
        return (0.6 if state.layout.family.is_rbm else 0.8) / scales.excitation
    # This network fits the noise of its few samples, so its steps are shorter. It can also vary
    # from one occupation to the next, and the energy of such a mode grows with the filling.
    return 0.4 / max(scales.excitation, scales.band * model.compute_spread_density().max())


def resolve_optimisation(
    settings: OptimisationSettings, state: State, threads: int
) -> OptimisationSettings:
    """Fill in the defaults, except the adaptive ones of `steps`, `tolerance` and `samples`."""
    model, parameter_count = state.model, count_free_parameters(state)
    skips_tempering = settings.optimiser == "sgd" or model.is_grand_canonical
    # Without hopping, tempered samples would lower the excited amplitudes without bound.
    skips_tempering |= model.hamiltonian.is_diagonal
    late_step = 4 * _DOUBLING_STEP_COUNT + get_trained_step_offset(state)
    sample_count = settings.samples or compute_sample_count(state, parameter_count, late_step)
    solver = "dense" if parameter_count <= MAX_DENSE_PARAMETER_COUNT else "iterative"
    if state.layout.backflow and sample_count <= MAX_DENSE_PARAMETER_COUNT:
        solver = "minsr"
    defaults = {
        "learning_rate": compute_learning_rate(state),
        "diagonal_shift": 1e-3,
        "max_change": 0.3 * math.sqrt(max(1, model.sites / 100)),  # log ψ is extensive
        "probe_weight": 0.0 if skips_tempering else _PROBE_WEIGHT,
        "solver": solver,
    }
    settings = settings.replace(
        **{name: value for name, value in defaults.items() if getattr(settings, name) is None}
    )
    stores_tensor = settings.solver != "iterative" and settings.optimiser == "sr"
    matrix_size = sample_count if settings.solver == "minsr" else parameter_count
    entry_count = parameter_count * sample_count + (threads + 3) * matrix_size**2 * stores_tensor
    check_memory(
        (4 if state.is_positive else 8) * entry_count + sample_count * (3 * model.sites + 200),
        f"Optimising {parameter_count} parameters with {sample_count} samples",
        "Reduce `samples` or use a smaller ansatz."
        + " With `solver='iterative'`, no matrix is stored." * stores_tensor,
    )
    return settings


def get_trained_step_offset(state: State) -> int:
    """Return the offset of `step` in `compute_sample_count` for an already trained `state`.

    The noise of the smaller sample counts of earlier steps would degrade that state.
    """
    return 900 if state.layout.family.is_rbm else 100


def compute_sample_count(state: State, parameter_count: int, step: int) -> int:
    """The count grows with `step`, so that the noise decreases together with the gradient."""
    if state.layout.backflow:  # many cheap steps train it better than few precise ones
        # The on-site terms have almost no shift, so the samples must determine each of them.
        on_site_count = state.layout.index["visible_bias"].size
        count = min(max(384, 3 * on_site_count), 1024)
        return int(
            min(count * (1 + step / _BACKFLOW_DOUBLING_STEP_COUNT), _MAX_BACKFLOW_SAMPLE_COUNT)
        )
    count_by_cost = 0.02 / CostModel.from_state(state).evaluation_cost
    initial_count = min(max(count_by_cost, 768, parameter_count / 2), 2560, 128 * state.model.sites)
    # Except for a convolutional ansatz, the count grows 3 times more slowly: RBMs converge slowly.
    doubling_steps = _DOUBLING_STEP_COUNT * (1 if state.layout.family.is_convolutional else 3)
    return int(initial_count * min(1 + step / doubling_steps, _MAX_SAMPLE_GROWTH))
