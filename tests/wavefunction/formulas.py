"""Amplitudes and local energies as the papers print them, in plain NumPy."""

import numpy as np

from bhnqs.lattice import build_windows


def compute_filling(model):
    particles = model.mean_field.density.sum() if model.is_grand_canonical else model.particles
    return max(1, int(particles / model.sites + 0.5))


def compute_log_condensate(n):
    """log Π_i 1/√n_i!"""
    return -0.5 * np.r_[0, np.log(np.arange(1, 256)).cumsum()][n].sum(axis=-1)


def count_unpaired_defects(model, n, centre):
    """Σ_i Q_i of eq. 16, with holons and doublons counted from each site's `centre`."""
    adjacent = np.zeros((model.sites, model.sites))
    adjacent[tuple(model.lattice.bonds.T)] = 1
    adjacent += adjacent.T
    holon, doublon = n == centre - 1, n == centre + 1
    return (holon & (doublon @ adjacent == 0) | doublon & (holon @ adjacent == 0)).sum(axis=-1)


def compute_log_rbm(visible, coupled, a, b, w, b2, values):
    """Eqs. 39 to 48, for features [feature, sample, site] and hidden units with these values."""
    theta = b + np.einsum("uxi,xsi->su", w, np.array(coupled, float))
    exponents = np.array([h * theta + h * h * b2 for h in values])
    largest = exponents.real.max(axis=0)
    hidden = largest + np.log(np.exp(exponents - largest).sum(axis=0))
    return np.einsum("xi,xsi->s", a, np.array(visible, float)) + hidden.sum(axis=1)


def list_hidden_values(state):
    if state.ansatz.name in ("B", "C"):
        return range(state.model.n_max + 1)
    return (-1, 1) if state.ansatz.hidden_values == "pm1" else (0, 1)


def compute_features(state, n, origin):
    """The features of the visible biases and of the weights, as functions of n - `origin`."""
    q, defect = n - origin, n - compute_filling(state.model)
    spins = state.ansatz.hidden_values == "pm1"
    one_hot = [n == x for x in range(state.model.n_max + 1) if spins or x != origin]
    return {
        "naive": ([q], [q]),
        "OH": (one_hot, one_hot),
        "HD": ([defect == -1, defect == 1, abs(defect) > 1], [defect == -1, defect == 1]),
        "A": ([q, q * q], [q]),
        "B": ([q, q * q], [q]),
        "C": ([q, q * q], [q, q * q]),
    }[state.ansatz.name]


def compute_log_amplitude(state, n):
    model, blocks, n = state.model, state.blocks, np.asarray(n, int)
    shared = state.ansatz.symmetric
    orbit = model.symmetry.site_orbit if shared else np.arange(model.sites)
    q = n - compute_filling(model)
    centre = np.rint(model.mean_field.density.round(6)) if orbit.any() else compute_filling(model)
    total = compute_log_condensate(n) * (state.ansatz.reference != "flat") + 0j
    if "field" in blocks:
        total += q @ blocks["field"][orbit]
    if "gutzwiller" in blocks:
        total -= q**2 @ blocks["gutzwiller"][orbit] / 2
    if "jastrow" in blocks:
        x, potential = n - state.layout.jastrow.centre, state.parameters[state.layout.jastrow.index]
        total -= np.einsum("si,ij,sj->s", x, potential, x) / 2
    if "many_body" in blocks:
        total -= blocks["many_body"][0] * count_unpaired_defects(model, n, centre)
    if "weights" not in blocks:
        return total
    a = blocks["visible_bias"][orbit].T
    if state.ansatz.name == "conv":
        ramps = [np.where(k < centre, k + 1 - n, n - k).clip(0) for k in range(model.n_max)]
        compute_log = _compute_log_backflow if state.ansatz.backflow else _compute_log_conv
        return total + np.einsum("xi,xsi->s", a, np.array(ramps)) + compute_log(state, n, orbit)
    visible, coupled = compute_features(state, n, compute_filling(model))
    images = model.symmetry.translations if shared else [np.arange(model.sites)]
    w = np.concatenate([blocks["weights"][..., image] for image in images])
    b = np.tile(blocks["hidden_bias"][0], len(images))
    b2 = np.tile(blocks["quadratic_bias"], len(images)) if "quadratic_bias" in blocks else 0
    return total + compute_log_rbm(visible, coupled, a, b, w, b2, list_hidden_values(state))


def _iterate_softplus(state, n, orbit):
    """Yield softplus θ [sample, orientation, filter] for the window of each site."""
    blocks, ansatz = state.blocks, state.ansatz
    windows = build_windows(state.model.lattice, ansatz.window, is_round=ansatz.backflow)
    ramps = state.layout.hidden.features[:, n + state.layout.hidden.level_offset]
    weights = np.pad(blocks["weights"], [(0, 0), (0, 0), (0, 1)])  # tap -1 is no weight
    for centre in range(state.model.sites):
        is_own = windows.centre == centre
        w = weights[:, :, windows.tap[windows.row[is_own]]]
        theta = np.einsum("fxeg,xse->sgf", w, ramps[:, :, windows.site[is_own]])
        yield np.logaddexp(0, theta + blocks["hidden_bias"][orbit[centre]])


def _compute_log_backflow(state, n, orbit):
    """Σ_if c_f h_if - ½ Σ_aij ν_aij ñ_ai ñ_aj, where even filters act at q < 0 and odd at q > 0."""
    blocks, structure = state.blocks, state.layout.structure
    q = (n - structure.filter_centre).T[..., None]
    gate = np.maximum(0, -q * (-1) ** np.arange(state.ansatz.filters))
    softplus = np.array(list(_iterate_softplus(state, n, orbit)))
    h = gate * (softplus - np.logaddexp(0, blocks["hidden_bias"][orbit, None, None])).sum(axis=2)
    dressed = q * blocks["backflow_charge"] + h @ blocks["backflow_weights"]
    potential = structure.kernels[structure.kernel_class] @ np.exp(blocks["backflow_log_strengths"])
    quadratic = np.einsum("isa,ija,jsa->s", dressed, potential, dressed)
    return h.sum(axis=0) @ blocks["output"] - quadratic / 2


def _compute_log_conv(state, n, orbit):
    """Σ over windows, orientations and filters of c softplus(θ)."""
    blocks, total = state.blocks, 0
    for softplus in _iterate_softplus(state, n, orbit):
        total += softplus.sum(axis=1) @ blocks["output"]
        if state.ansatz.depth == 2:
            second = -np.expm1(-softplus) @ blocks["second_weights"].T + blocks["second_bias"]
            total += (np.maximum(second, 0) ** 2).sum(axis=1) @ blocks["second_output"]
    return total


def compute_hop_terms(state, n):
    """log ψ(n')/ψ(n) and -⟨n|H|n'⟩ for the hops along each bond, in both directions.

    A hop that is not allowed has the ratio 1 and the element 0.
    """
    model, n = state.model, np.asarray(n, int)
    source, destination = model.lattice.bonds.ravel(), model.lattice.bonds[:, ::-1].ravel()
    allowed = (n[source] > 0) & (n[destination] < model.n_max)
    step = np.eye(model.sites, dtype=int)
    moved = n + allowed[:, None] * (step[destination] - step[source])
    logs = state.log_amplitude(np.vstack([n, moved]), 1)
    hopping = model.t * np.repeat(model.lattice.hopping, 2)
    return logs[1:] - logs[0], allowed * hopping * np.sqrt(n[source] * (n[destination] + 1))


def assert_same_logs(actual, expected, tolerance):
    """Phases are compared modulo 2π."""
    difference = np.asarray(actual - expected)
    assert np.isfinite(difference).all()
    assert abs(difference.real).max() <= tolerance
    assert abs(np.angle(np.exp(1j * difference.imag))).max() <= tolerance


def assert_proportional(actual, expected, tolerance=1e-9):
    assert_same_logs(actual - actual[0], expected - expected[0], tolerance)
