"""The table that compares each statement of the paper with the results of this run."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from figures import CASES, LONG_CHAIN, SHORT_CHAIN, WIDE_NETWORK, Case, Maps, compute_maps
from numpy.typing import ArrayLike

from bhnqs import PhaseDiagram
from bhnqs.plots.rungs import index_rung_probabilities
from bhnqs.results.diagram import DiagramPoint

_BORDER_WIDTH = 0.03  # a point is near a border if N changes within this distance in μ


def format_agreement(diagrams: dict[Case, PhaseDiagram], tomography: Sequence[DiagramPoint]) -> str:
    maps = {case: compute_maps(diagram, case) for case, diagram in diagrams.items()}
    lines = ["| Fig. | The paper | Here | Agree |", "|---|---|---|---|"]
    for figure, statement, result, agrees in _check_statements(maps, tomography):
        outcome = "yes" if np.all(agrees) else "partly" if np.any(agrees) else "no"
        outcome = "no data" if "nan" in result else outcome
        lines.append(f"| {figure} | {statement} | {result} | {outcome} |")
    points = [point for diagram in (*diagrams.values(), tomography) for point in diagram]
    failed = sum(point.status != "done" for point in points)
    settings, (rows, columns) = diagrams[SHORT_CHAIN].settings, maps[SHORT_CHAIN]["overlap"].shape
    return "\n".join(lines) + (
        f"\n\nA grid of {rows} t by {columns} μ, {settings['steps']} steps, "
        f"seed {settings['seed']}; {failed} points failed. Three numbers are for 5 sites with 8 "
        "hidden units, 8 with 11, and 5 with 20; a statement holds partly if only for some.\n"
    )


def _check_statements(
    maps: dict[Case, Maps], tomography: Sequence[DiagramPoint]
) -> Iterator[tuple[int | str, str, str, ArrayLike]]:
    """Yield the figure's number, the paper's statement, our result and whether they agree."""
    fractions = [np.mean(maps[case]["sampled_error"] < 0.05) for case in CASES]
    yield (
        3,
        "Most sampled energies agree with the exact one",
        f"Within 0.05 U: {_format_list(fractions, '.0%')}",
        np.greater(fractions, 0.5),
    )
    fractions = [np.mean(maps[case]["overlap"] < 0.9) for case in CASES]
    yield (
        "4, 5",
        "20 hidden units fail in a large region, where 8 do not",
        f"Overlap under 0.9: {_format_list(fractions, '.0%')}; "
        "large means a tenth of the grid more",
        fractions[2] > fractions[0] + 0.1,
    )
    near, far = np.transpose([_average_by_border(maps[case], "overlap") for case in CASES])
    yield (
        5,
        "The overlap is low along the borders between numbers of bosons",
        f"Mean within {_BORDER_WIDTH} U of one: {_format_list(near)}; "
        f"elsewhere: {_format_list(far)}",
        near < far,
    )
    best, overall = np.transpose([_average_overlaps(maps[case]) for case in CASES])
    yield (
        "3, 5",
        "The sampled energy is best where the overlap is lowest",
        f"Mean overlap of the best tenth: {_format_list(best)}; of all: {_format_list(overall)}",
        best < overall,
    )
    five_sites = maps[SHORT_CHAIN], maps[WIDE_NETWORK]
    gains = [
        _compute_finite_mean(maps_by_name["cleaned_count_overlap"] - maps_by_name["overlap"])
        for maps_by_name in five_sites
    ]
    yield (
        6,
        "Cleaning repairs the states of 5 sites",
        f"Mean gain of overlap: {_format_list(gains, '+.3f')}; a repair gains 0.01",
        np.greater(gains, 0.01),
    )
    overlaps = [
        _compute_finite_mean(row) for row in maps[LONG_CHAIN]["cleaned_count_overlap"][[0, -1]]
    ]
    yield (
        6,
        "2048 configurations are too few for 8 sites, the more so at large t",
        f"Mean overlap at the least and the largest t: {_format_list(overlaps)}",
        overlaps[1] < min(overlaps[0], 0.9),
    )
    max_errors = [np.nanmax(maps_by_name["number_variance_error"]) for maps_by_name in five_sites]
    yield (
        7,
        "The number variance of 5 sites is off by up to 0.15",
        f"Up to {_format_list(max_errors)}; agreement is within a factor of 2",
        0.075 < max(max_errors) < 0.3,
    )
    counts = maps[LONG_CHAIN]["cleaned_streak_states"]
    min_count, max_count = np.nanmin(counts), np.nanmax(counts)
    yield (
        7,
        "The second rule keeps up to 30000 configurations of 8 sites",
        f"Up to {max_count:.0f}; agreement is within a factor of 2",
        15_000 < max_count < 60_000,
    )
    yield 7, "In the Mott lobe it keeps only one", f"At least {min_count:.0f}", min_count == 1
    near, far = np.transpose([_average_by_border(maps[c], "linear_entropy_error") for c in CASES])
    yield (
        8,
        "The entropy's error is largest at the borders",
        f"Mean near one: {_format_list(near, '.3f')}; elsewhere: {_format_list(far, '.3f')}",
        near > far,
    )
    distances = [_compute_total_variation(point) for point in tomography[1:]]
    at_midpoints = _compute_finite_mean(distances[::2])
    at_borders = _compute_finite_mean(distances[1::2])
    yield (
        9,
        "The rungs match in the middle of a plateau, and differ at its borders",
        f"Mean probability misplaced: {at_midpoints:.2f}, {at_borders:.2f}",
        at_midpoints < at_borders,
    )


def _format_list(values: Iterable[float], format_spec: str = ".2f") -> str:
    return ", ".join(format(value, format_spec) for value in values)


def _average_by_border(maps: Maps, name: str) -> tuple[float, float]:
    """Return the mean of the map `name` near a border, and its mean elsewhere."""
    is_near = maps["exact_sector_gap"] < _BORDER_WIDTH
    return _compute_finite_mean(maps[name][is_near]), _compute_finite_mean(maps[name][~is_near])


def _average_overlaps(maps: Maps) -> tuple[float, float]:
    """Return the mean overlap of the lowest decile of `sampled_error`, and that of all points."""
    is_best = maps["sampled_error"] <= np.nanquantile(maps["sampled_error"], 0.1)
    return _compute_finite_mean(maps["overlap"][is_best]), _compute_finite_mean(maps["overlap"])


def _compute_total_variation(point: DiagramPoint) -> float:
    """Return the total variation distance between the variational and the exact rungs."""
    if not point.summary:
        return np.nan
    p, q = (index_rung_probabilities(point.summary[key]) for key in ("rungs", "exact_rungs"))
    return sum(abs(p.get(state, 0) - q.get(state, 0)) for state in p | q) / 2


def _compute_finite_mean(values: ArrayLike) -> float:
    """Return the mean of the finite `values`, or NaN if there are none."""
    finite = np.asarray(values)[np.isfinite(values)]
    return finite.mean() if finite.size else np.nan
