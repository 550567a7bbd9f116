"""Rebuilds the structure of a state of format 1, which stores only the parameters.

This module holds the rules of format 1 that differ from those of `choose_structure`. The fixtures
in tests/data/format_1 detect any change to the shared rules or to the mean field.
"""

import dataclasses

import numpy as np

from bhnqs.model import BoseHubbard
from bhnqs.settings.method import Ansatz
from bhnqs.wavefunction import sharing
from bhnqs.wavefunction.structure import Structure, attach_ramps, choose_base_structure

_MAX_PAIR_CLASS_COUNT = 400


def rebuild_structure(model: BoseHubbard, ansatz: Ansatz) -> Structure:
    structure = choose_base_structure(model, ansatz)
    if structure.many_body_centre is not None:
        centre = np.full(model.sites, structure.filling)
        structure = dataclasses.replace(structure, many_body_centre=centre)
    if structure.centre is not None:
        classes = sharing.find_pair_orbits(model, ansatz.symmetric)
        if classes.max() >= _MAX_PAIR_CLASS_COUNT and structure.site_class.any():
            distance_labels = classes.size + sharing.compute_distance_labels(model.lattice)
            is_near = model.lattice.distances <= 1
            classes = sharing.renumber_labels(np.where(is_near, classes, distance_labels))
        structure = dataclasses.replace(structure, pair_class=classes)
    if ansatz.name == "conv":
        projectors = np.delete(np.eye(model.n_max + 1), structure.filling, axis=0)
        visible = np.tile(projectors, (structure.site_class.max() + 1, 1, 1))
        structure = dataclasses.replace(structure, visible_features=visible)
        structure = attach_ramps(structure, model, None)
    return structure
