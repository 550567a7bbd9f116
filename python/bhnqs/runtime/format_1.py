"""Converts a checkpoint of format 1 to format 2."""

from typing import Any

from bhnqs.runtime.tree import Tree


def migrate_checkpoint(checkpoint: Tree) -> Tree:
    stages = {name: _migrate_chains(tree) for name, tree in checkpoint["stages"].items()}
    for name, tree in stages.items():
        if "position" in tree:
            stages[name] = _migrate_optimiser(tree)
        elif "boosts" in tree:  # a guiding function; format 1 did not store its density
            tree["density"] = None
    # The stage "damped", format 1's second optimisation of B and C, is "ansatz" in format 2.
    for name in [name for name in stages if name.split("/")[-1] == "damped"]:
        stages[name.removesuffix("damped") + "ansatz"] = stages.pop(name)
    return checkpoint | {"stages": stages}


def _migrate_chains(value: Any) -> Any:
    """Set the exponent of all chains within `value` to 2, the only exponent in format 1."""
    if isinstance(value, list):
        return [_migrate_chains(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "tally" in value:
        return value | {"exponent": 2.0, "log_origin": 0.0}
    return {key: _migrate_chains(item) for key, item in value.items()}


def _migrate_optimiser(tree: Tree) -> Tree:
    """Convert an optimiser's state. A `structure` of None is rebuilt later from the model."""
    position, convergence = tree["position"], tree["convergence"]
    detector = tree["health"] | {"outlier_count": 0}
    snapshot = {"parameters": position["average"], "positions": tree["chains"]["positions"]}
    return {
        **{key: tree[key] for key in ("chains", "steps", "rollbacks")},
        "structure": None,
        "stepper": None,
        "parameters": position["parameters"],
        "average": position["average"],
        "tempered": tree["probes"],
        "detector": detector,
        "convergence": convergence | {"cost": convergence["effort"], "past": []},
        # Format 1 stored unvalidated parameters, which format 2 marks with step 0.
        "snapshots": [snapshot | {"detector": detector, "step": 0, "is_used": False}],
        "learning_rate_scale": tree["pace"],
        "validation_step": tree["steps"],
        "failed_validations": 0,
    }
