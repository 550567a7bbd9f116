"""The features, each with a small and a large input."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from benchmark_cases import MOTT_GUIDE, SHORTEST_MEASUREMENT, Case, get_training_case

type Inputs = dict[str, Case]  # by label

_CLASSIC_ANSATZES = ("gutzwiller", "mb", "jastrow", "jmb")
_RBMS = ("naive", "OH", "HD", "A", "B", "C")  # only these may be complex
_RUN = Case("run", U=16, steps=10, samples=512, **SHORTEST_MEASUREMENT)
_MOTT_RUN = _RUN.replace(U=24, n_max=4)
_SCAN = Case("scan", U="16,24,32", ansatz="jmb", steps=20, samples=512, target_error=1e-2)
_DIAGRAM = Case("phase-diagram", U=1, n_max=4, t="0.05,0.15", mu="0.1:0.9:0.2")

STATES = {"6x6": get_training_case(6, 16, "conv"), "10x10": get_training_case(10, 16, "conv")}
TRAP_RUN = _RUN.replace(shape="12x12", boundary="open", trap=0.2, ansatz="jmb", steps=40)
# The `measure` rows run these cases. The `plot` and `load` rows read their observables.
MEASUREMENTS = {shape: Case("measure", state, target_error=1e-2) for shape, state in STATES.items()}


def iterate_cases() -> Iterator[tuple[str, Inputs]]:
    return chain(_iterate_ansatz_cases(), _iterate_model_cases(), _iterate_command_cases())


def _vary_shape(case: Case, *shapes: str, **changes: Any) -> Inputs:
    return {shape: case.replace(shape=shape, **changes) for shape in shapes}


def _vary_measurements(**changes: Any) -> Inputs:
    return {shape: case.replace(**changes) for shape, case in MEASUREMENTS.items()}


def _iterate_ansatz_cases() -> Iterator[tuple[str, Inputs]]:
    for ansatz in _CLASSIC_ANSATZES:
        yield f"`{ansatz}`", _vary_shape(_MOTT_RUN, "6x6", "16x16", ansatz=ansatz)
    for ansatz in _RBMS:
        for parameter_type in ("real", "complex"):
            case = _MOTT_RUN.replace(ansatz=ansatz, parameter_type=parameter_type)
            yield f"`{ansatz}`, {parameter_type}", _vary_shape(case, "5x5", "9x9")
    yield "`conv`", _vary_shape(_MOTT_RUN, "5x5", "9x9")


def _iterate_model_cases() -> Iterator[tuple[str, Inputs]]:
    for U in (1, 16, 32):
        yield f"`run`, U = {U}", _vary_shape(_RUN, "6x6", "12x12", U=U)
    yield "`run --init` from 10x10", _vary_shape(_RUN, "16x16", "32x32", init=STATES["10x10"])
    yield "`run`, chain, U = 4", _vary_shape(_RUN, "16", "100", U=4)
    yield "`run`, cube, U = 28", _vary_shape(_RUN, "3x3x3", "5x5x5", U=28)
    yield "`run`, open, trap 0.2", _vary_shape(_RUN, "6x6", "10x10", boundary="open", trap=0.2)


def _iterate_command_cases() -> Iterator[tuple[str, Inputs]]:
    yield "`measure --no-observables`", _vary_measurements(observables=False)
    yield "`measure`", MEASUREMENTS
    renyi_inputs = _vary_measurements(observables=False, renyi="0-3")
    yield "`measure --no-observables --renyi 0-3`", renyi_inputs
    yield "`exact`", _vary_shape(Case("exact", U=16, n_max=4), "3x3", "5x3")
    guides = {"6x6": STATES["6x6"], "10x10, U = 32": MOTT_GUIDE}
    yield "`project`", {k: Case("project", guide, target_error=5e-4) for k, guide in guides.items()}
    scans = _vary_shape(_SCAN, "6x6", "12x12")
    yield "`scan` of `jmb`, 3 points", scans
    yield "`phase-diagram`, 10 points", _vary_shape(_DIAGRAM, "4", "8")
    yield "`phase-diagram --method exact`", _vary_shape(_DIAGRAM, "4", "8", method="exact")
    for name, sources in (("result", MEASUREMENTS), ("scan", scans)):
        yield f"`plot` of a {name}", {shape: Case("plot", case) for shape, case in sources.items()}
