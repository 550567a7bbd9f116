import pytest

from bhnqs import Ansatz, BoseHubbard, InputError, Lattice, State
from bhnqs.wavefunction import resolve_ansatz
from wavefunction.cases import MODELS, parametrise_ansatzes

B, L = 4, 100
PAPER_MODEL = BoseHubbard(Lattice.square(10, 10), U=32, n_max=B)

# From Pei and Clark: with translation symmetry (Table 1), and without it for M hidden units.
PARAMETER_COUNTS = {
    "naive": (lambda alpha: 1 + alpha + alpha * L, lambda M: L + M + M * L),
    "OH": (lambda alpha: B + alpha + alpha * B * L, lambda M: B * L + M + B * M * L),
    "HD": (lambda alpha: 3 + alpha + 2 * alpha * L, lambda M: 3 * L + M + 2 * M * L),
    "A": (lambda alpha: 2 + alpha + alpha * L, lambda M: 2 * L + M + M * L),
    "B": (lambda alpha: 2 + 2 * alpha + alpha * L, lambda M: 2 * L + 2 * M + M * L),
    "C": (lambda alpha: 2 + 2 * alpha + 2 * alpha * L, lambda M: 2 * L + 2 * M + 2 * M * L),
}


@pytest.mark.parametrize("name", PARAMETER_COUNTS)
@pytest.mark.parametrize(("size", "reference"), [(1, "bec"), (2, "jmb"), (5, "flat")])
def test_parameter_counts_of_the_rbms(name, size, reference):
    count_symmetric, count_unsymmetric = PARAMETER_COUNTS[name]
    ansatz = Ansatz(name, reference=reference)
    assert State(PAPER_MODEL, ansatz.replace(alpha=size)).parameter_count == count_symmetric(size)
    unsymmetric = ansatz.replace(hidden=size, symmetric=False)
    assert State(PAPER_MODEL, unsymmetric).parameter_count == count_unsymmetric(size)


@pytest.mark.parametrize(
    ("name", "expected_count"), [("gutzwiller", 1), ("mb", 2), ("jastrow", 21), ("jmb", 22)]
)
def test_parameter_counts_of_the_classic_states(name, expected_count):
    """The Jastrow factor has one parameter for each of the 21 displacements 0 ≤ x ≤ y ≤ 5."""
    assert State(PAPER_MODEL, Ansatz(name)).parameter_count == expected_count


@parametrise_ansatzes
def test_resolve_ansatz_is_idempotent(ansatz):
    resolved = resolve_ansatz(MODELS["square"], ansatz)
    assert resolve_ansatz(MODELS["square"], resolved) == resolved


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("jmb", {"alpha": 2}, "`alpha=2` does not apply"),
        ("mb", {"reference": "bec"}, "`reference='bec'` does not apply"),
        ("jastrow", {"parameter_type": "complex"}, "`parameter_type='complex'` does not apply"),
        ("gutzwiller", {"freeze_reference": True}, "`freeze_reference=True`"),
        ("conv", {"hidden": 100}, "`hidden=100` does not apply"),
        ("conv", {"parameter_type": "complex"}, "`parameter_type='complex'` does not apply"),
        ("conv", {"filters": 10**6}, "`filters=1000000` .* limit"),
        ("HD", {"window": 3}, "`window=3` does not apply"),
        ("B", {"hidden_values": "pm1"}, "`hidden_values='pm1'` does not apply"),
        ("OH", {"alpha": 1, "hidden": 100}, "use one of them"),
        ("OH", {"hidden": 30}, "multiple of 100.*`symmetric=False`"),
        ("A", {"alpha": 10**9}, "`alpha=1000000000` .* limit"),
    ],
)
def test_settings_that_do_not_apply_are_rejected(name, options, message):
    with pytest.raises(InputError, match=message):
        resolve_ansatz(PAPER_MODEL, Ansatz(name, **options))
