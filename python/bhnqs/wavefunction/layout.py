"""Converts an ansatz to named blocks of parameters and to the index tables that the core reads.

cpp/wavefunction/layout.hpp gives the meaning of each table.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.model import BoseHubbard
from bhnqs.runtime import check_memory
from bhnqs.settings.method import Ansatz
from bhnqs.wavefunction import backflow, sharing
from bhnqs.wavefunction.families import count_hidden_units, get_family, list_classic_factors
from bhnqs.wavefunction.features import Features
from bhnqs.wavefunction.sharing import Indices
from bhnqs.wavefunction.structure import Structure

type Blocks = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class OnSiteLayout:
    constant: NDArray[np.float64]
    features: Features
    index: Indices


@dataclass(frozen=True)
class JastrowLayout:
    centre: Indices
    index: Indices


@dataclass(frozen=True)
class ManyBodyLayout:
    centre: Indices
    bonds: Indices  # [bond, 2]: the pairs of sites that count as neighbours
    index: int


@dataclass(frozen=True)
class HiddenLayout:
    width: int
    degree: int
    spins: bool
    features: Features
    level_offset: Indices
    group: Indices
    site: Indices
    row: Indices
    row_start: Indices
    weight_index: Indices
    bias_class: Indices
    bias_index: Indices
    quadratic_index: Indices
    output_index: Indices


@dataclass(frozen=True)
class SecondLayerLayout:
    weight_index: Indices
    bias_index: Indices
    output_index: Indices


class Layout:
    """The blocks of the parameter vector: those of the network, then those of the classic factors.

    visible_bias [site class, feature]     weights [filter, feature, tap]
    hidden_bias [site class or 1, filter]  quadratic_bias [filter]        output [filter]
    second_weights [filter, filter]        second_bias [filter]           second_output [filter]
    backflow_weights [filter, channel]     backflow_charge [channel]
    backflow_log_strengths [kernel, channel]
    field [site class], which couples to n if sites are inequivalent or N is not fixed
    gutzwiller [site class]                jastrow [pair class]           many_body [1]
    """

    def __init__(self, model: BoseHubbard, ansatz: Ansatz, structure: Structure) -> None:
        self.model, self.ansatz, self.family = model, ansatz, get_family(ansatz)
        self.structure, self.site_class = structure, structure.site_class
        self.index: dict[str, Indices] = {}  # each block's indices in the parameter vector
        self.parameter_count = 0
        self._has_second_layer = ansatz.depth == 2 and not ansatz.backflow
        self._on_site_terms: list[tuple[Features, Indices]] = []
        connectivity = self._add_hidden_blocks()
        # The reference state's parameters are added after this count is taken.
        self.network_parameter_count = self.parameter_count
        self.jastrow, self.many_body = self._add_classic_blocks()
        self.hidden = self._build_hidden_layout(connectivity) if connectivity else None
        self.second = self._build_second_layer_layout() if self._has_second_layer else None
        self.backflow = None
        if connectivity and structure.kernel_class is not None and structure.kernels is not None:
            self.backflow = backflow.build_backflow_layout(
                self.index,
                self.parameter_count,
                connectivity.filter,
                structure.filter_centre,
                structure.kernel_class,
                structure.kernels,
            )
        terms = self._on_site_terms
        index = np.hstack([np.empty((model.sites, 0), int), *(index for _, index in terms)])
        self.on_site = OnSiteLayout(
            structure.on_site_constant,
            np.vstack([np.empty((0, model.n_max + 1)), *(rows for rows, _ in terms)]),
            np.where(index < 0, self.parameter_count, index),
        )

    def pack_blocks(self, blocks: Blocks) -> NDArray[Any]:
        """The parameter vector; blocks that are not given are zero."""
        vector = np.zeros(self.parameter_count, float if self.is_real else complex)
        for name, values in blocks.items():
            vector[self.index[name]] = values
        return vector

    def unpack_blocks(self, vector: NDArray[Any]) -> Blocks:
        return {name: vector[index] for name, index in self.index.items()}

    @property
    def is_real(self) -> bool:
        return self.ansatz.parameter_type == "real"

    def _add_block(self, name: str, *shape: int) -> Indices:
        size = int(math.prod(shape))
        self.index[name] = self.parameter_count + np.arange(size).reshape(shape)
        self.parameter_count += size
        return self.index[name]

    def _add_on_site_block(self, name: str, feature: Features) -> None:
        index = self._add_block(name, self.site_class.max() + 1)
        self._on_site_terms.append((feature, index[self.site_class, None]))

    def _add_visible_biases(self, features: Features) -> None:
        """The core has one table of features for all sites. Index -1 marks an unused feature."""
        index = self._add_block("visible_bias", *features.shape[:2])
        # The prepended feature index keeps equal features of one site class distinct.
        numbered = np.insert(features, 0, np.arange(features.shape[1]), axis=2)
        rows, inverse = np.unique(numbered.reshape(index.size, -1), axis=0, return_inverse=True)
        table = np.full((len(index), len(rows)), -1)
        np.put_along_axis(table, inverse.reshape(index.shape), index, axis=1)
        self._on_site_terms.append((rows[:, 1:], table[self.site_class]))

    def _add_hidden_blocks(self) -> sharing.LayerConnectivity | None:
        model, ansatz, family, structure = self.model, self.ansatz, self.family, self.structure
        visible, coupled = structure.visible_features, structure.coupled_features
        if visible is None or coupled is None:
            return None
        if ansatz.filters and structure.windows:
            filter_count = stride = ansatz.filters
            bytes_per_filter = 2000 * len(structure.windows.offsets) * (model.n_max + 1)
            check_memory(
                filter_count * (bytes_per_filter + 40 * filter_count * self._has_second_layer),
                f"The weights of {filter_count} filters",
                "Reduce `filters` or `window`.",
            )
            if ansatz.backflow:
                stride = backflow.compute_filter_stride(filter_count)
            elif self._has_second_layer:
                stride = sharing.pad_to_simd_width(filter_count)
            connectivity = sharing.build_window_connectivity(
                structure.windows,
                self.site_class,
                filter_count,
                stride,
                2 if ansatz.backflow else 1,
            )
        else:
            assert structure.translations is not None and structure.translation_period
            taps, period = structure.translations, structure.translation_period
            unit_count = count_hidden_units(model, ansatz)
            filter_count, row_count = unit_count // len(taps), model.sites / max(period / 2, 1)
            check_memory(
                row_count * unit_count * (12 * (model.n_max + 1) + 32 * len(coupled) + 32),
                f"The weights of {unit_count} hidden units",
                "Use fewer hidden units, or `ansatz='conv'`.",
            )
            connectivity = sharing.build_dense_connectivity(taps, period, filter_count)
        self._add_visible_biases(visible)
        self._add_block("hidden_bias", connectivity.bias_class.max() + 1, filter_count)
        self._add_block("weights", filter_count, len(coupled), connectivity.tap_count)
        if family.is_multivalued:
            self._add_block("quadratic_bias", filter_count)
        if family.is_convolutional:
            self._add_block("output", filter_count)
        if structure.kernels is not None:
            self._add_block("backflow_weights", filter_count, backflow.CHANNEL_COUNT)
            self._add_block("backflow_charge", backflow.CHANNEL_COUNT)
            kernel_count = structure.kernels.shape[1]
            self._add_block("backflow_log_strengths", kernel_count, backflow.CHANNEL_COUNT)
        if self._has_second_layer:
            self._add_block("second_weights", filter_count, filter_count)
            self._add_block("second_bias", filter_count)
            self._add_block("second_output", filter_count)
        return connectivity

    def _add_classic_blocks(self) -> tuple[JastrowLayout | None, ManyBodyLayout | None]:
        structure, factors = self.structure, list_classic_factors(self.ansatz)
        charge = np.arange(self.model.n_max + 1.0)[None] - structure.filling
        jastrow = many_body = None
        if structure.has_field:
            self._add_on_site_block("field", charge)
        if "gutzwiller" in factors:
            self._add_on_site_block("gutzwiller", -0.5 * charge**2)
        if structure.centre is not None and (classes := structure.pair_class) is not None:
            index = self._add_block("jastrow", classes.max() + 1)
            jastrow = JastrowLayout(structure.centre, index[classes])
        if structure.many_body_centre is not None:
            index = self._add_block("many_body", 1)
            many_body = ManyBodyLayout(
                structure.many_body_centre, self.model.lattice.bonds, int(index[0])
            )
        return jastrow, many_body

    def _build_hidden_layout(self, connectivity: sharing.LayerConnectivity) -> HiddenLayout:
        assert self.structure.coupled_features is not None
        zero_index, is_padding = self.parameter_count, connectivity.filter < 0
        weights = self.index["weights"][connectivity.table_filter, :, connectivity.table_tap].T

        def get_unit_indices(name: str) -> Indices:
            if name not in self.index:
                return np.empty(0, int)
            return np.where(is_padding, zero_index, self.index[name][connectivity.filter])

        return HiddenLayout(
            width=len(connectivity.filter),
            degree=self.model.n_max if self.family.is_multivalued else 1,
            spins=self.ansatz.hidden_values == "pm1",
            features=self.structure.coupled_features,
            level_offset=self.structure.level_offset,
            group=connectivity.group,
            site=connectivity.site,
            row=connectivity.row,
            row_start=connectivity.row_start,
            weight_index=np.where(connectivity.table_tap < 0, zero_index, weights),
            bias_class=connectivity.bias_class,
            bias_index=np.where(is_padding, -1, self.index["hidden_bias"][:, connectivity.filter]),
            quadratic_index=get_unit_indices("quadratic_bias"),
            output_index=get_unit_indices("output"),
        )

    def _build_second_layer_layout(self) -> SecondLayerLayout:
        tables = [self.index[f"second_{name}"] for name in ("weights", "bias", "output")]
        padding = (0, sharing.pad_to_simd_width(len(tables[1])) - len(tables[1]))
        return SecondLayerLayout(
            *(np.pad(table, padding, constant_values=self.parameter_count) for table in tables)
        )
