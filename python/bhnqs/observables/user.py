"""Observables that the user defines: operators, and functions of the occupations."""

import runpy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.errors import CalculationError, InputError
from bhnqs.estimate import Estimate
from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard
from bhnqs.observables.fingerprint import describe_definition
from bhnqs.observables.names import RESERVED_NAMES
from bhnqs.operators import Expression, Transition, list_transitions
from bhnqs.runtime.tree import compute_tree_digest

type Function = Callable[[NDArray[np.int64]], Any]

_TEST_SAMPLE_COUNT = 61
_MAX_VALUE_COUNT = 1_000_000  # of one function, per sample


@dataclass(frozen=True)
class UserObservables:
    operators: dict[str, Expression] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    file: str | None = None  # that defines them

    @classmethod
    def from_settings(cls, operators: Any, functions: Any) -> UserObservables:
        """`operators` is a mapping, or a Python file that defines one or both mappings."""
        file = None
        if isinstance(operators, str):
            file = str(Path(operators).expanduser().resolve())
            operators, file_functions = _read_definitions(file)
            functions = {**file_functions, **(functions or {})}
        definitions = cls(dict(operators or {}), dict(functions or {}), file)
        definitions._check_types()
        return definitions

    @property
    def names(self) -> list[str]:
        return [*self.operators, *self.functions]

    def compute_digests(self, model: BoseHubbard) -> dict[str, str]:
        """Check each definition against `model`, and return a digest that identifies it.

        A function is identified by its code and data, and by its values on fixed configurations.
        """
        digests = {}
        for name, operator in self.operators.items():
            site = max((site for product in operator.terms for site, _ in product), default=0)
            if site >= model.sites:
                raise InputError(
                    f"The operator '{name}' acts on site {site}, but the sites are numbered 0 to "
                    f"{model.sites - 1}."
                )
            digests[name] = compute_tree_digest({"operator": repr(operator)})
        samples = _build_test_samples(model) if self.functions else np.empty(0)
        for name in self.functions:
            with np.errstate(all="ignore"):  # these configurations need not occur
                values = self._call_function(name, samples)
            digests[name] = compute_tree_digest(
                {
                    "values": values.astype(np.float32),
                    "code": describe_definition(self.functions[name]),
                }
            )
        return digests

    def compute_stage_name(self, model: BoseHubbard) -> str:
        """A name that changes with the definitions, so that they never resume each other's sums."""
        return f"user-{compute_tree_digest(self.compute_digests(model))}"

    def list_transitions(self, operator: Expression, model: BoseHubbard) -> list[Transition]:
        """A cutoff limits the operators only if it is explicit, and is 1 or excludes states."""
        is_reached = model.is_grand_canonical or model.n_max < max(model.particles, 2)
        return list_transitions(operator, model.space, model.has_explicit_cutoff and is_reached)

    def list_all_transitions(self, model: BoseHubbard) -> dict[str, list[Transition]]:
        return {name: self.list_transitions(each, model) for name, each in self.operators.items()}

    def evaluate_function(self, name: str, samples: NDArray[np.uint8]) -> Floats:
        """Return the values [sample, ...] on `samples` [sample, site]."""
        values = self._call_function(name, samples)
        if not (is_finite := np.isfinite(values).reshape(len(values), -1).all(axis=1)).all():
            raise CalculationError(
                f"The function '{name}' is not finite for the occupations "
                f"{samples[is_finite.argmin()].tolist()}; return a finite value for every row."
            )
        return values

    def evaluate_diagonal(
        self, transitions: Mapping[str, list[Transition]], samples: NDArray[np.uint8]
    ) -> dict[str, Floats]:
        """The functions, and the diagonal elements of the operators with these `transitions`."""
        values = {name: self.evaluate_function(name, samples) for name in self.functions}
        for name, operator_transitions in transitions.items():
            diagonal = (each for each in operator_transitions if not each.shift)
            values[name] = next(diagonal, Transition((), [])).compute_elements(samples).real
        return values

    def evaluate_fock_state(self, model: BoseHubbard, n: NDArray[np.int64]) -> dict[str, Estimate]:
        values = self.evaluate_diagonal(self.list_all_transitions(model), n.astype(np.uint8)[None])
        return {name: Estimate.exact(rows[0]) for name, rows in values.items()}

    def _call_function(self, name: str, samples: NDArray[Any]) -> Floats:
        usage = (
            f"It receives integers of shape {samples.shape}, one row per sample and one column per "
            "site, and must return one real number or array per row."
        )
        try:
            values = np.asarray(self.functions[name](samples.astype(np.int64)))
        except Exception as error:
            raise InputError(f"The function '{name}' raised {error!r}. {usage}") from error
        if values.shape[:1] != samples.shape[:1] or values.dtype.kind not in "biuf":
            raise InputError(
                f"The function '{name}' returned {values.dtype} of shape {values.shape}. {usage}"
            )
        if not 0 < values[0].size <= _MAX_VALUE_COUNT:
            raise InputError(
                f"The function '{name}' returned {values[0].size} values per sample; return 1 to "
                f"{_MAX_VALUE_COUNT}."
            )
        return values.astype(float)

    def _check_types(self) -> None:
        for name in self.names:
            if not isinstance(name, str) or not name or set(name) & set("=,;"):
                raise InputError(f"{name!r} cannot name an observable; use text without = , or ;")
            if name in RESERVED_NAMES or self.names.count(name) > 1:
                raise InputError(f"The name '{name}' is already in use; rename that observable.")
        for name, operator in self.operators.items():
            if not isinstance(operator, Expression):
                raise InputError(
                    f"The operator '{name}' is a {type(operator).__name__}; build it from create, "
                    "destroy and number of bhnqs.operators, or list it among the functions."
                )
        for name, function in self.functions.items():
            if not callable(function):
                raise InputError(
                    f"The function '{name}' is a {type(function).__name__}; give a function of the "
                    "occupations, or list it among the operators."
                )


def _read_definitions(file: str) -> list[Mapping[str, Any]]:
    if not Path(file).is_file():
        raise InputError(f"`operators` names {file}, which is not a file; give a Python file.")
    try:
        namespace = runpy.run_path(file)
    except Exception as error:
        raise InputError(f"Running {file} raised {error!r}; correct that file.") from error
    mappings = [namespace.get(key, {}) for key in ("operators", "functions")]
    if not all(isinstance(mapping, Mapping) for mapping in mappings) or not any(mappings):
        raise InputError(
            f"{file} must define a dictionary named operators or functions, as in "
            "operators = {'imbalance': number(0) - number(1)}."
        )
    return mappings


def _build_test_samples(model: BoseHubbard) -> NDArray[np.int64]:
    """Random configurations. Their count differs from the site count, to expose a wrong axis."""
    count = _TEST_SAMPLE_COUNT + (model.sites == _TEST_SAMPLE_COUNT)
    # The legacy generator's stream is the same in every version of NumPy.
    return (
        np.random.RandomState(0)
        .poisson(max(1, model.n_max / 3), (count, model.sites))
        .clip(max=model.n_max)
    )
