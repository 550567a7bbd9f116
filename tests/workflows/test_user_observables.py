import functools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bhnqs
from bhnqs import Ansatz, BoseHubbard, InputError, Lattice, State
from bhnqs.observables.user import UserObservables
from bhnqs.operators import create, destroy, number
from brute_force import Dense
from command_line import invoke_cli
from guides import assert_within_error, build_initial_state, sample_paths

RING = BoseHubbard(Lattice.chain(4), U=4, n_max=4)
# From dense diagonalisation of RING.
REFERENCE_VALUES = {
    "pairs": (create(0) @ create(0) @ destroy(0) @ destroy(0), 0.33814320),
    "square": (number(0) ** 2, 1.33814320),
    "antinormal": (destroy(0) @ create(0), 2),
    "number first": (number(0) @ create(0) @ destroy(2), 1.27674180),
    "number last": (create(0) @ destroy(2) @ number(0), 0.49461690),
    "pair hop": ((create(0) @ destroy(2)) ** 2, 0.21187774),
    "one boson less": (destroy(1), 0),
}
OPERATORS = {name: operator for name, (operator, _) in REFERENCE_VALUES.items()}
FUNCTIONS = {"square of each": lambda n: n**2}
OPTIONS = {"operators": OPERATORS, "functions": FUNCTIONS, "threads": 1}
TARGETS = "energy_per_site=1e-3," + ",".join(f"{name}=0.02" for name in OPERATORS | FUNCTIONS)


@functools.cache
def run_ring():
    return bhnqs.run(RING, seed=1, target_error=TARGETS, **OPTIONS)


@pytest.mark.parametrize(
    ("compute_result", "tolerance"),
    [
        (lambda: bhnqs.exact(RING, **OPTIONS), 1e-8),
        (lambda: bhnqs.solve(RING, **OPTIONS), 1e-8),
        (run_ring, 1e-3),
        (lambda: bhnqs.measure(run_ring(), seed=2, target_error=TARGETS, **OPTIONS), 1e-3),
        (
            lambda: bhnqs.project(
                build_initial_state(RING), seed=1, target_error=TARGETS, **OPTIONS
            ),
            0,
        ),
        (lambda: bhnqs.solve(RING, method="vmc", seed=1, target_error=TARGETS, **OPTIONS), 0),
    ],
    ids=["exact", "solve", "run", "measure", "project", "solve by sampling"],
)
def test_every_solver_gives_the_reference_values(compute_result, tolerance):
    observables = compute_result().observables
    for name, (_, expected) in REFERENCE_VALUES.items():
        assert_within_error(observables[name], expected, tolerance, name)
        assert observables[name].error <= 0.02
    assert_within_error(observables["square of each"], np.full(4, 1.33814320), tolerance)


def build_product(hops):
    return functools.reduce(
        lambda total, hop: total @ create(hop[0]) @ destroy(hop[1]), hops, number(0) ** 0
    )


HOPS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=3)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.lists(HOPS, min_size=3, max_size=3), st.sampled_from([None, [0, 1, -1, 0.5]]))
def test_products_of_hops_match_dense_matrices(products, potential):
    model = RING.replace(particles=3, n_max=3, potential=potential)
    dense, operators = (
        Dense(model),
        {str(k): build_product(hops) for k, hops in enumerate(products)},
    )
    psi = dense.compute_ground_state()[1]
    exact = bhnqs.exact(model, operators=operators, threads=1).observables
    sampled = sample_paths(build_initial_state(model), user_observables=UserObservables(operators))
    for name, hops in zip(operators, products, strict=True):
        expected = (
            psi @ functools.reduce(np.matmul, [dense.build_hop_matrix(*hop) for hop in hops]) @ psi
        )
        assert exact[name].mean == pytest.approx(expected, abs=1e-9)
        assert_within_error(sampled.observables[name], expected)


def test_complex_state_and_long_sums_match_the_full_sum():
    state = State(RING, Ansatz("OH", alpha=1, parameter_type="complex"))
    random = np.random.default_rng(0)
    state = state.with_parameters(0.3 * random.normal(size=(state.parameters.size, 2)) @ [1, 1j])
    dense, coefficients = Dense(RING), random.normal(size=(4, 4, 2)) @ [1, 1j]
    operator = sum(
        value * create(i) * destroy(j) * number(0) for (i, j), value in np.ndenumerate(coefficients)
    )
    matrix = sum(
        value * dense.build_hop_matrix(i, j) for (i, j), value in np.ndenumerate(coefficients)
    )
    psi = np.exp(state.log_amplitude(dense.states))
    expected = (psi.conj() @ matrix @ (dense.states[:, 0] * psi) / (psi.conj() @ psi)).real
    result = bhnqs.measure(state, operators={"sum": operator}, seed=1, threads=1, target_error=0.1)
    assert_within_error(result.observables["sum"], expected)


def test_hard_core_bosons_have_truncated_operators():
    result = bhnqs.exact(
        shape=4, U=0, n_max=1, particles=1, operators={"holes": destroy(0) @ create(0)}
    )
    assert result.observables["holes"].mean == pytest.approx(0.75)


def test_observables_are_added_to_a_finished_projection_and_never_lost(tmp_path):
    project = functools.partial(
        bhnqs.project, build_initial_state(RING), out=tmp_path, target_error=0.01, threads=1
    )
    energy = project(observables=False).energy
    project = functools.partial(project, target_error="0.01,renyi_entropy=0.1")
    first = project(operators={"x": number(0)}, renyi="0-1")
    project = functools.partial(project, target_error=0.01)
    second = project(functions={"y": lambda n: n[:, 0] > 0})
    assert first.energy == second.energy == energy
    for name in ("x", "renyi_entropy", "condensate_fraction"):
        assert bhnqs.load(tmp_path).observables[name] == first.observables[name]
    assert second.settings["renyi"] == [0, 1]
    redefined = project(operators={"x": 10 * number(0)})
    assert_within_error(redefined.observables["x"], 10)
    assert redefined.observables["y"] == second.observables["y"]


def test_command_line_reads_a_python_file(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "from bhnqs.operators import number\n"
        "operators = {'two': number(0) + number(1)}\n"
        "functions = {'total': lambda n: n.sum(axis=1)}\n"
    )
    rows = invoke_cli(["exact", "--shape=4", "--U=4", f"--operators={file}"]).stdout.splitlines()
    assert {("two", "2"), ("total", "4")} <= {tuple(row.split()) for row in rows}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"operators": {"x": number(4)}}, "site 4, but the sites are numbered 0 to 3"),
        ({"operators": {"density": number(0)}}, "'density' is already in use"),
        ({"operators": {"x": len}}, "list it among the functions"),
        ({"operators": [number(0)]}, "give a dictionary"),
        ({"operators": "absent.py"}, "not a file"),
        ({"functions": {"x": lambda n: n.sum(axis=0)}}, r"returned int64 of shape \(4,\)"),
        ({"functions": {"x": lambda n: n[:, 9]}}, "raised IndexError"),
        ({"target_error": "condensate=1%"}, "Did you mean 'condensate_fraction'"),
        ({"target_error": "renyi_entropy=1%"}, "does not measure"),
        ({"target_error": "density=-1"}, "above 0"),
    ],
)
@pytest.mark.parametrize("command", [bhnqs.run, bhnqs.solve])
def test_invalid_input_is_refused_before_any_work(command, keywords, message, tmp_path):
    with pytest.raises(InputError, match=message):
        command(RING, out=tmp_path / "out", **keywords)
    assert not list(tmp_path.glob("out/*"))


def test_a_function_with_other_data_is_measured_again(tmp_path):
    def compute_probability(count):
        functions = {"p": lambda n: (n[:, 0] == count) & (n[:, 1] == 20 - count)}
        model = {"shape": 2, "boundary": "open", "particles": 20, "U": 0}
        return bhnqs.solve(**model, functions=functions, out=tmp_path).observables["p"].mean

    for count in (10, 12):
        assert compute_probability(count) == pytest.approx(math.comb(20, count) / 2**20)


def test_names_of_columns_and_axes_are_not_overwritten():
    scan = bhnqs.solve(shape=4, U=[2, 4], operators={"U": number(0) ** 2, "x": number(0)})
    assert scan.table()["U"] == [2, 4]
    assert scan.table()["observable_U"][1] == pytest.approx(1.33814320)
    assert scan.points[0].result.to_xarray()["observable_x"] == pytest.approx(1)
