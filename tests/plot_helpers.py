"""Fake results for the tests of the plots, and functions that read data from figures."""

import dataclasses
import functools

import numpy as np

import bhnqs
from bhnqs import Estimate


@functools.cache
def _get_template_result():
    return bhnqs.exact(shape="3", U=1, threads=1)


def build_fake_result(energy=-1.0, side=4, parameters=3, observables=None, **settings):
    """Return a result of `run` on a periodic square lattice at unit filling."""
    square = {"lattice": "square", "shape": f"{side}x{side}", "particles": side**2, "n_max": 4}
    settings = _get_template_result().settings | square | {"ansatz": "conv"} | settings
    return dataclasses.replace(
        _get_template_result(),
        command="run",
        settings=settings,
        requested=settings,
        sites=side**2,
        particles=side**2,
        parameters=parameters,
        energy_per_site=Estimate(energy, 0.001),
        observables=observables or {},
    )


def read_series(axes):
    """Return the x and y of each labelled line or set of error bars."""
    return {
        label: np.array(getattr(handle, "lines", [handle])[0].get_data(), float)
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }


def read_heatmap_values(axes):
    """Return the values of a map, with NaN for masked cells."""
    return np.ma.filled(axes.collections[-1].get_array(), np.nan)
