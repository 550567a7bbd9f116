"""The setting `target_error`: the errors of the energy and of named observables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bhnqs.settings.declaration import Converted, declare_setting
from bhnqs.settings.parsers import parse_number

ENERGY = "energy_per_site"

# A number is the error of the energy per site. Named targets are stored as text.
TargetErrors = Converted[float | str | Mapping[str, float | str] | None, float | str | None]


@dataclass(frozen=True)
class Target:
    """The error may reach the larger of `absolute` and `relative` × |mean|."""

    absolute: float = 0.0
    relative: float = 0.0

    def compute_limit(self, mean: float) -> float:
        return max(self.absolute, self.relative * abs(mean))


def declare_target_error(default_description: str = "") -> Any:
    return declare_setting(
        None,
        "Sample until the energy per site has this error, or name the observables, as in "
        f"condensate_fraction=1%,{ENERGY}=1e-4. {default_description}".strip(),
        parser=_normalise_targets,
        metavar="X",
        may_change=True,
    )


class TargetProperties:
    """For a group of settings with the field `target_error`."""

    @property
    def targets(self) -> dict[str, Target]:
        return parse_targets(vars(self)["target_error"])

    @property
    def energy_target(self) -> Target | None:
        return self.targets.get(ENERGY)


def parse_targets(given: Any) -> dict[str, Target]:
    """Return the target of each observable that a value of `target_error` names."""
    return {
        name: Target(relative=_parse_positive(text[:-1]) / 100)
        if text.endswith("%")
        else Target(_parse_positive(text))
        for name, text in _split_targets(given).items()
    }


def _normalise_targets(given: Any) -> float | str:
    targets = parse_targets(given)
    if not targets:
        raise ValueError("name at least one observable")
    if targets.keys() == {ENERGY} and targets[ENERGY].absolute:
        return targets[ENERGY].absolute
    return ",".join(f"{name}={text}" for name, text in sorted(_split_targets(given).items()))


def _split_targets(given: Any) -> dict[str, str]:
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {str(name): str(value).strip() for name, value in given.items()}
    texts = {}
    for item in re.split("[,;]", str(given)):
        name, _, text = map(str.strip, item.rpartition("="))
        if (name or ENERGY) in texts:
            raise ValueError(f"it has two errors for {name or ENERGY}")
        texts[name or ENERGY] = text
    return texts


def _parse_positive(text: str) -> float:
    try:
        if (number := parse_number(text)) > 0:
            return number
    except ValueError:
        pass
    raise ValueError("give an error above 0, as in 1e-4 or condensate_fraction=1%")
