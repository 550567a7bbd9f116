import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from bhnqs import Ansatz, BoseHubbard, InputError, Lattice, State
from bhnqs.runtime import Job
from bhnqs.sampling import Sampler, derive_seed
from bhnqs.settings import SamplingSettings
from sampling.distributions import (
    blur_distribution,
    build_dense_model,
    compute_amplitudes,
    compute_p_value,
    count_configurations,
    create_equilibrated_sampler,
)
from wavefunction.cases import ANSATZES, GRAPH, MODELS, create_random_state, parametrise_ansatzes

RING = BoseHubbard(Lattice.chain(4), U=4, n_max=2)
SMALL_MODELS = {
    "ring of 3": BoseHubbard(Lattice.chain(3), U=4, n_max=3),
    "open chain": BoseHubbard(Lattice.chain(3, boundary="open"), U=4, n_max=2),
    "ring of 4": RING,
    "graph": BoseHubbard(GRAPH, U=4, particles=2, n_max=2),
    "double filling": BoseHubbard(Lattice.chain(3), U=4, particles=6, n_max=4),
    "hard core": BoseHubbard(Lattice.triangular(2, 3, boundary="open"), U=0, particles=3, n_max=1),
}
RULES = ("thinned", "metropolis", "site")
parametrise_rules = pytest.mark.parametrize("rule", RULES)


def adapt_model(model, rule):
    return model.replace(mu=0.5, particles=None) if rule == "site" else model


def check_distribution(state, rule, blur=0.0, exponent=2.0):
    """40 sweeps make the samples independent. A correct sampler fails with probability 1e-5."""
    sampler = create_equilibrated_sampler(
        state, sampler=rule, blur=blur, exponent=exponent, sweeps=40, chains=8
    )
    counts = count_configurations(state.model, sampler.draw_samples(state.compile(), 400))
    assert (
        compute_p_value(
            counts, blur_distribution(state.model, abs(compute_amplitudes(state)) ** exponent, blur)
        )
        > 1e-5
    )
    return counts


@parametrise_rules
@pytest.mark.parametrize("model", SMALL_MODELS.values(), ids=SMALL_MODELS)
def test_a_constant_state_makes_all_configurations_equally_likely(model, rule):
    if rule == "site" and model.sites > 4:
        model = model.replace(n_max=1)
    assert check_distribution(
        State(adapt_model(model, rule), Ansatz("naive", reference="flat")), rule
    ).all()


@parametrise_rules
@parametrise_ansatzes
def test_the_distribution_of_every_ansatz(ansatz, rule):
    if ansatz.name == "conv":
        ansatz = ansatz.replace(filters=2)
    check_distribution(create_random_state(adapt_model(RING, rule), ansatz, scale=0.15), rule)


@pytest.mark.parametrize("rule", RULES[:2])
@pytest.mark.parametrize("model", SMALL_MODELS.values(), ids=SMALL_MODELS)
@pytest.mark.parametrize(("blur", "exponent"), [(0.0, 2.0), (0.6, 2.0), (0.0, 1.0)])
def test_the_distribution_on_every_graph_with_blur_and_powers(model, rule, blur, exponent):
    check_distribution(create_random_state(model, Ansatz("jmb"), scale=0.3), rule, blur, exponent)


@pytest.mark.parametrize("rule", RULES[:2])
def test_the_distribution_of_a_mott_state_whose_hops_have_very_different_rates(rule):
    model = BoseHubbard(Lattice.chain(5), U=20, n_max=3)
    check_distribution(State(model, Ansatz("mb"), {"gutzwiller": 2.0, "many_body": 0.5}), rule)


@pytest.mark.parametrize("rule", RULES[:2])
def test_all_states_of_the_sector_appear_and_no_other(rule):
    samples = State(RING, Ansatz("gutzwiller")).sample(3000, seed=0, threads=1, sampler=rule)
    assert samples.shape == (3000, 4)
    assert (
        len(build_dense_model(RING).states)
        == np.count_nonzero(count_configurations(RING, samples))
        == 19
    )


def test_the_chi_square_test_detects_a_wrong_distribution():
    state = create_random_state(RING, Ansatz("jmb"), scale=0.3)
    counts = check_distribution(state, "thinned")
    assert compute_p_value(counts, abs(compute_amplitudes(state)) ** 1.0) < 1e-5


@pytest.mark.parametrize("rule", RULES[:2])
@pytest.mark.parametrize("name", ["jmb", "HD", "conv"])
@pytest.mark.parametrize(
    "changes",
    [{"particles": 0}, {"particles": 1}, {"particles": 8}, {"t": 0}, {"U": 0}],
    ids=str,
)
def test_samples_of_limiting_models_lie_in_the_basis(changes, name, rule):
    model = RING.replace(**changes)
    samples = create_random_state(model, ANSATZES[name]).sample(64, seed=0, threads=1, sampler=rule)
    assert count_configurations(model, samples).sum() == 64


def test_hundreds_of_bosons_on_a_few_sites_follow_the_binomial_distribution():
    model = BoseHubbard(Lattice.chain(2, boundary="open"), U=0, particles=300, n_max=200)
    samples = State(model, Ansatz("gutzwiller")).sample(1000, seed=0, threads=1, sweeps=400)
    assert (samples.sum(axis=1) == 300).all()
    assert samples[:, 0].mean() == pytest.approx(150, abs=2)
    assert samples[:, 0].var() == pytest.approx(75, rel=0.25)


@parametrise_rules
def test_samples_depend_on_the_seed_and_not_on_the_threads(rule):
    state = create_random_state(adapt_model(MODELS["square"], rule), Ansatz("HD"), scale=0.05)
    first, *same, other = (
        create_equilibrated_sampler(state, seed, threads, sampler=rule, chains=8).draw_samples(
            state.compile(), 10
        )
        for seed, threads in [(0, 1), (0, 2), (0, 4), (1, 1)]
    )
    for samples in same:
        np.testing.assert_array_equal(samples, first)
    assert len({chain.tobytes() for chain in [*first, *other]}) == 16


def test_all_streams_differ():
    seeds = [derive_seed(seed, purpose) for seed in (0, 1) for purpose in ("ansatz", "measure")]
    words = np.array(
        [Sampler(RING, SamplingSettings(chains=64), Job(1), seed).streams for seed in seeds]
    )
    assert len(np.unique(words)) == words.size


def test_restored_and_forked_chains_continue_bit_for_bit():
    state = create_random_state(MODELS["square"], Ansatz("jmb"))
    sampler, restored = (
        create_equilibrated_sampler(state),
        create_equilibrated_sampler(state, seed=1, chains=3),
    )
    restored.restore_from_tree(sampler.to_tree())
    paths = [
        [instance.draw_samples(state.compile(), 4, tune=True) for _ in range(2)]
        for instance in (sampler.copy(), restored, sampler)
    ]
    np.testing.assert_array_equal(paths[0], paths[2])
    np.testing.assert_array_equal(paths[1], paths[2])


@pytest.mark.parametrize(
    ("model", "sampling", "message"),
    [
        (RING, {"sampler": "site"}, "`mu`"),
        (MODELS["free N"], {"sampler": "thinned"}, "`sampler='site'`"),
        (MODELS["free N"], {"blur": 0.5}, "`blur=0.5`"),
        (RING, {"chains": 2 * 10**9}, "Lower `chains`"),
    ],
)
def test_settings_that_are_incompatible_with_the_model_are_rejected(model, sampling, message):
    with pytest.raises(InputError, match=message):
        Sampler(model, SamplingSettings(**sampling), Job(1), derive_seed(0, "test"))


LONG_DRAW_SCRIPT = """
import signal, sys
from bhnqs import Ansatz, BoseHubbard, Lattice, State
from bhnqs.runtime import Job
from bhnqs.sampling import Sampler, derive_seed
from bhnqs.settings import SamplingSettings

model = BoseHubbard(Lattice.chain(6), U=4, n_max=3)
compiled = State(model, Ansatz("HD")).compile()
settings = SamplingSettings(sweeps=1e11, sampler=sys.argv[1])
sampler = Sampler(model, settings, Job(2), derive_seed(0, "test"))
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGVTALRM, lambda *_: print("drawing", flush=True))
signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)  # counts CPU time, so it fires inside the core
sampler.draw_samples(compiled, 1)
"""


@pytest.mark.parametrize("rule", RULES[:2])
def test_ctrl_c_ends_a_very_long_call(rule):
    command = [sys.executable, "-c", LONG_DRAW_SCRIPT, rule]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        assert process.stdout.readline() == "drawing\n"
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
        watchdog.cancel()
    assert errors.splitlines()[-1:] == ["KeyboardInterrupt"]
    assert "kernel().draw_samples(" in errors


@pytest.mark.parametrize("rule", RULES[:2])
@pytest.mark.parametrize("boundary", ["open", "periodic"])
def test_collective_moves_give_a_bound_cluster_its_weight_on_each_site(rule, boundary):
    """At this attraction no single hop out of the cluster is accepted."""
    lattice = Lattice.chain(5, boundary=boundary)
    model = BoseHubbard(lattice, U=-9, particles=3, potential=[0, 1, 2, 4, 3])
    blocks = {"gutzwiller": -10.0, "field": np.array([0, 0.1, -0.1, 0.2, -0.2])}
    state = State(model, Ansatz("gutzwiller"), blocks)
    samples = create_equilibrated_sampler(state, sampler=rule, chains=8, blur=0).draw_samples(
        state.compile(), 40_000
    )[:, ::200]
    assert (
        compute_p_value(count_configurations(model, samples), compute_amplitudes(state) ** 2) > 1e-5
    )


def test_the_exponent_is_low_only_where_fluctuations_are_few():
    def find_exponent(sites, g):
        state = State(
            BoseHubbard(Lattice.chain(sites), U=8),
            Ansatz("mb"),
            {"gutzwiller": g, "many_body": 2.0 * (g > 1)},
        )
        return create_equilibrated_sampler(state, exponent=None).distribution.exponent

    assert find_exponent(6, 4.0) <= 1
    assert find_exponent(200, 0.5) == 2
