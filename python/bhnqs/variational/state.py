"""A variational state: a model, an ansatz and values for its parameters."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bhnqs.errors import InputError
from bhnqs.kernel import load_kernel
from bhnqs.model import BoseHubbard
from bhnqs.runtime import Job, Tree, check_memory, resolve_thread_count
from bhnqs.runtime.tree import compute_tree_digest
from bhnqs.sampling import CompiledState, LocalEstimator, Sampler
from bhnqs.settings.method import Ansatz, SamplingSettings
from bhnqs.wavefunction import format_1
from bhnqs.wavefunction.families import resolve_ansatz
from bhnqs.wavefunction.layout import Blocks, Layout
from bhnqs.wavefunction.structure import Structure, choose_structure

_MAX_SITES_TO_MERGE = 400  # on larger lattices a sample is rarely a translate of another


class State:
    """ψ(n). `blocks` holds the parameters by the names of `Layout`; missing blocks are zero."""

    def __init__(
        self,
        model: BoseHubbard,
        ansatz: Ansatz,
        blocks: Blocks | None = None,
        structure: Structure | None = None,
    ) -> None:
        """A `structure` is that of a stored state, whose ansatz has its defaults filled in."""
        self.model = model
        self.ansatz = ansatz if structure else resolve_ansatz(model, ansatz)
        self.layout = Layout(model, self.ansatz, structure or choose_structure(model, self.ansatz))
        self.parameters = self.layout.pack_blocks(blocks or {})
        self.reference: State | None = None  # the optimised J-MB state, before the hidden units

    @property
    def blocks(self) -> Blocks:
        return self.layout.unpack_blocks(self.parameters)

    @property
    def parameter_count(self) -> int:
        """The count of Table 1 of Pei and Clark, which excludes the reference's parameters."""
        return self.layout.network_parameter_count or self.layout.parameter_count

    @property
    def is_positive(self) -> bool:
        return self.layout.is_real

    def with_parameters(self, parameters: NDArray[Any]) -> State:
        state = copy.copy(self)
        state.parameters = np.array(parameters)
        return state

    def with_structure(self, structure: Structure) -> State:
        """A state with the same model, ansatz and reference, whose parameters are all zero."""
        state = State(self.model, self.ansatz, structure=structure)
        state.reference = self.reference
        return state

    def with_stored_structure(self, tree: Tree | None) -> State:
        """`with_structure` for the tree of a checkpoint, which is None in format 1."""
        return self.with_structure(_read_structure(tree, self.model, self.ansatz))

    def with_blocks(self, **blocks: Any) -> State:
        return self.with_parameters(self.layout.pack_blocks(self.blocks | blocks))

    def jastrow_potential(self) -> NDArray[np.float64] | None:
        """ν_ij between bare charges, including the backflow's; None without a Jastrow factor."""
        if not (jastrow := self.layout.jastrow):
            return None
        potential = self.parameters[jastrow.index].real
        if backflow := self.layout.backflow:
            blocks = self.blocks
            coefficients = np.exp(blocks["backflow_log_strengths"]) @ blocks["backflow_charge"] ** 2
            potential += (backflow.kernels @ coefficients)[backflow.pair_class]
        return potential

    def log_amplitude(self, occupations: ArrayLike, threads: int | None = None) -> NDArray[Any]:
        """log ψ, not normalised, of occupations [..., site], in double precision."""
        n, model = np.asarray(occupations), self.model
        if n.shape[-1:] != (model.sites,):
            raise InputError(f"Occupations of shape {n.shape} must end in {model.sites} sites.")
        if n.size and not (n.min() >= 0 and n.max() <= model.n_max and (n == n // 1).all()):
            raise InputError(f"Occupations must be integers from 0 to the cutoff, {model.n_max}.")
        wavefunction = self._compile_wavefunction(self.parameters.dtype)
        rows = n.reshape(-1, model.sites)
        logs = wavefunction.compute_log_amplitudes(rows, resolve_thread_count(threads))
        return logs.reshape(n.shape[:-1])[()]

    def sample(
        self, count: int, seed: int | None = None, threads: int | None = None, **sampling: Any
    ) -> NDArray[np.int64]:
        """`count` configurations [sample, site] drawn from |ψ|², ordered by chain.

        `sampling` takes `chains`, `sweeps` and `sampler`.
        """
        if count < 1:
            raise InputError(f"Cannot draw {count} samples; give a count of at least 1.")
        check_memory(9 * count * self.model.sites, f"{count} samples", "Lower the count.")
        compiled = self.compile()
        settings = SamplingSettings(**sampling).replace(blur=0, exponent=2)
        sampler = Sampler(self.model, settings, Job(threads), np.random.SeedSequence(seed))
        sampler.equilibrate_chains(compiled)
        samples = sampler.draw_samples(compiled, -(-count // sampler.chain_count))
        return samples.reshape(-1, self.model.sites)[:count].astype(np.int64)

    def compile(self) -> CompiledState:
        """This state in single precision, as the samplers and estimators take it."""
        model, dtype = self.model, np.dtype(np.float32 if self.layout.is_real else np.complex64)
        group = model.symmetry.translations
        translations: NDArray[np.integer] = np.empty(0, np.int32)
        if self.ansatz.symmetric and len(group) > 1 and model.sites <= _MAX_SITES_TO_MERGE:
            translations = group[group.argmin(axis=0)]
        wavefunction, filling = self._compile_wavefunction(dtype), self.layout.structure.filling
        estimator = LocalEstimator(model.hamiltonian)
        return CompiledState(
            wavefunction, estimator, dtype, filling, translations, self.layout.backflow is not None
        )

    def to_tree(self) -> Tree:
        return {
            "model": self.model.to_tree(),
            "ansatz": self.ansatz.to_dict(),
            "blocks": self.blocks,
            "structure": self.layout.structure.to_tree(),
            "reference": self.reference and self.reference.blocks,
            "reference_structure": self.reference and self.reference.layout.structure.to_tree(),
        }

    def describe_identity(self) -> Tree:
        """The part of `to_tree` that identifies the state. Stored directories hold its digest, so
        it must be the same in every format."""
        tree = self.to_tree()
        if not self.ansatz.backflow:  # the digests of format 1 lack this key
            del tree["ansatz"]["backflow"]
        return {key: tree[key] for key in ("model", "ansatz", "blocks", "reference")}

    def compute_digest(self) -> str:
        return compute_tree_digest(self.describe_identity())

    @classmethod
    def from_tree(cls, tree: Tree) -> State:
        model, ansatz = BoseHubbard.from_tree(tree["model"]), Ansatz.from_mapping(tree["ansatz"])
        if ansatz.name == "conv":  # a tree without the key has no backflow
            ansatz = ansatz.replace(backflow=bool(ansatz.backflow))
        structure = _read_structure(tree.get("structure"), model, ansatz)
        state = cls(model, ansatz, tree["blocks"], structure)
        if blocks := tree["reference"]:
            ansatz = Ansatz("jmb", symmetric=ansatz.symmetric)
            structure = _read_structure(tree.get("reference_structure"), model, ansatz)
            state.reference = cls(model, ansatz, blocks, structure)
        return state

    def __repr__(self) -> str:
        return f"State({self.ansatz.name}, {self.parameter_count} parameters, {self.model!r})"

    def _compile_wavefunction(self, dtype: np.dtype[Any]) -> Any:
        wavefunction = getattr(load_kernel(), f"Wavefunction_{dtype.name}")(self.layout)
        wavefunction.set_parameters(self.parameters)
        return wavefunction


def _read_structure(tree: Tree | None, model: BoseHubbard, ansatz: Ansatz) -> Structure:
    return Structure.from_tree(tree) if tree else format_1.rebuild_structure(model, ansatz)
