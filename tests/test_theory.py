"""The ODEs against reference values, Monte Carlo against the ODEs, and the paper's findings."""

import functools

import numpy as np
import pytest
from river import evaluate, metrics
from scipy import optimize

from river_extra_drift import LVQ1, schedules, synth, theory

from .helpers import accuracy, read_golden

LINEAR = schedules.Linear(0.8, 20, 200)
SUDDEN = schedules.Sudden(0.75, 100)
PERIODIC = schedules.Periodic(0.8, 50)
ERRORS = {
    "eps_plus": "error_plus",
    "eps_minus": "error_minus",
    "eps_ref": "error_reference",
    "eps_track": "error_tracking",
}
ALPHAS = np.linspace(0, 200, 4001)


@functools.cache
def curve(prior, gamma=0.0, nu=0.0):
    return theory.learning_curve(ALPHAS, prior, gamma=gamma, nu=nu)


def near(expected, digits=3):
    return pytest.approx(expected, abs=0.6 * 10**-digits)


def test_every_reference_value():
    for row in read_golden("lvq_theory"):
        v = {k: float(text) for k, text in row.items() if text and k not in ("rule", "schedule")}
        prior = {
            "constant": lambda v: v["p"],
            "linear": lambda v: schedules.Linear(v["p"], v["alpha_o"], v["alpha_end"]),
            "sudden": lambda v: schedules.Sudden(v["p"], v["alpha_o"]),
            "periodic": lambda v: schedules.Periodic(v["p"], v["period"]),
        }[row["schedule"]](v)
        lam, v_plus, v_minus = (
            np.polynomial.Polynomial([v[name], v[slope]]) if v[slope] else v[name]
            for name, slope in (("lam", "lam_slope"), ("v_plus", "v_slope"), ("v_minus", "v_slope"))
        )
        rates = {name: v[name] for name in ("eta", "gamma", "delta", "nu", "q_hat")}
        found = theory.learning_curve(
            [v["alpha"]], prior, row["rule"], separation=lam, variance=(v_plus, v_minus), **rates
        )
        got = {k: getattr(found, ERRORS.get(k, k))[0] for k in v if k in ERRORS or k[0] in "RQ"}
        now = [s(v["alpha"]) if callable(s) else s for s in (lam, v_plus, v_minus)]
        got["p_plus"] = found.prior[0]
        got["eps_best_linear"] = theory.best_linear_error(found.prior[0], now[0], tuple(now[1:]))
        for name, value in got.items():
            assert abs(value - v[name]) <= 1e-8 + 1e-6 * abs(v[name]), (name, row)


def test_the_bayes_error():
    assert [theory.bayes_error(p) for p in (0.5, 0.8)] == near([0.131776, 0.094728], 6)
    unequal = [theory.bayes_error(variance=(0.3, 0.6), n_features=n) for n in (2, 20, 2000)]
    assert (
        theory.best_linear_error(variance=(0.3, 0.6)) > unequal[0] > unequal[1] > 1e-9 > unequal[2]
    )


@pytest.mark.parametrize(
    "solve", [theory.learning_curve, functools.partial(theory.simulate, runs=2)]
)
def test_divergence_is_an_error(solve):
    with pytest.raises(theory.DivergenceError, match="raise gamma"):
        solve([2000], prior=0.8, rule="lvq21")
    with pytest.raises(ValueError, match="q_hat"):
        solve([1], q_hat=0)


@pytest.mark.parametrize("prior", [LINEAR, SUDDEN, PERIODIC], ids=str)
@pytest.mark.parametrize("gamma", [0.0, 0.05])
def test_monte_carlo_agrees_on_the_published_panels(prior, gamma):
    alphas, n, runs = np.arange(5, 201, 5), 100, 60
    exact = theory.learning_curve(alphas, prior, gamma=gamma)
    found = theory.simulate(alphas, n, runs, seed=0, prior=prior, gamma=gamma)
    bounds = [(0.15, 0.84), (0.15, 0.84), (0.10, 0.28), (0.10, 0.40)]
    for name, (bias, scatter) in zip(ERRORS.values(), bounds, strict=True):
        gap = abs(getattr(found, name) - getattr(exact, name)).max()
        assert gap <= bias / n + scatter / (n * runs) ** 0.5


@pytest.mark.parametrize(
    "settings",
    [
        {"delta": 1.0},
        {"delta": 1.0, "gamma": 1.64},
        {"rule": "lvq_plus", "prior": 0.7},
        {"rule": "lfm", "prior": 0.7},
        {"rule": "lvq21", "gamma": 0.5, "prior": 0.6},
        {"nu": 0.1},
        {"separation": lambda alpha: 1 + alpha / 50, "variance": (0.3, 0.6)},
    ],
    ids=lambda settings: ",".join(settings),
)
def test_monte_carlo_agrees_beyond_the_paper(settings):
    exact = theory.learning_curve([5, 15, 30], **settings)
    found = theory.simulate([5, 15, 30], 100, 60, seed=1, **settings)
    for name in ERRORS.values():
        gap = abs(getattr(found, name) - getattr(exact, name))
        assert (gap <= 0.6 / 100 + 4 * found.standard_errors[name]).all()


def test_a_seed_gives_the_same_result_on_any_number_of_threads():
    one, many = (theory.simulate([3, 1], 20, 9, seed=5, nu=0.1, n_threads=n) for n in (1, 4))
    assert one.error_tracking.tolist() == many.error_tracking.tolist()


def test_progressive_validation_of_lvq1_follows_the_ode():
    errors = [
        1 - evaluate.progressive_val_score(
            synth.PriorDrift(LINEAR, 100, seed=seed).take(20_000),
            LVQ1(**theory.lvq1_arguments(100, gamma=0.05), seed=seed),
            metrics.Accuracy(),
        ).get()
        for seed in range(3)
    ]  # fmt: skip
    assert np.mean(errors) == pytest.approx(curve(LINEAR, 0.05).error_tracking.mean(), abs=0.005)


@pytest.mark.parametrize("gamma, reference", [(0.0, [0.148, 0.165]), (0.05, [0.150, 0.156])])
def test_a_rising_prior_favours_its_class(gamma, reference):
    found, late = curve(LINEAR, gamma), ALPHAS >= 25
    for falling in (found.error_plus, found.error_tracking, -found.error_minus):
        assert (np.diff(falling[late]) < 0).all()
    assert found.error_reference[[400, -1]] == near(reference)


@pytest.mark.parametrize(
    "gamma, gap, tracking, length", [(0, 0.180, 0.111, 2.60), (0.05, 0.090, 0.129, 1.53)]
)
def test_decay_damps_the_response_to_class_bias(gamma, gap, tracking, length):
    found = curve(LINEAR, gamma)
    assert found.error_minus[-1] - found.error_plus[-1] == near(gap)
    assert (found.error_tracking[-1], found.Q_mm[-1]) == (near(tracking), near(length, 2))


@pytest.mark.parametrize("gamma, jump", [(0.0, [0.123, 0.194]), (0.05, [0.136, 0.171])])
def test_a_sudden_switch_swaps_the_errors(gamma, jump):
    found = curve(SUDDEN, gamma)
    assert found.error_tracking[[1999, 2000, -1]] == near([*jump, jump[0]])
    assert 0.1465 < found.error_reference[2000:].min() < found.error_reference[2000:].max() < 0.1595
    assert found.error_plus[-1] == near(found.error_minus[1999])


@pytest.mark.parametrize("gamma, wait", [(0.0, 1.6), (0.05, 1.3)])
def test_decay_barely_speeds_up_the_reaction(gamma, wait):
    found = curve(SUDDEN, gamma)
    crossed = (found.error_plus > found.error_minus) & (ALPHAS > 100)
    assert ALPHAS[crossed.argmax()] - 100 == pytest.approx(wait, abs=0.1)


@pytest.mark.parametrize(
    "gamma, peak, means", [(0, 0.162, [0.132, 0.155]), (0.05, 0.083, [0.141, 0.152])]
)
def test_the_errors_follow_a_periodic_prior(gamma, peak, means):
    found = curve(PERIODIC, gamma)
    gap = (found.error_minus - found.error_plus)[3000:4000]
    assert gap.max() == near(peak) and 2.4 <= ALPHAS[gap.argmax()] <= 3.1
    assert [e[3000:4000].mean() for e in (found.error_tracking, found.error_reference)] == near(
        means
    )


def settled(**settings):
    return theory.learning_curve([600], **settings).error_reference[0]


@pytest.mark.parametrize("delta, best", [(1.0, 1.64), (0.1, 0.19), (0.03, 0.0)])
def test_decay_helps_under_fast_diffusion(delta, best):
    found = optimize.minimize_scalar(lambda g: settled(delta=delta, gamma=g), bounds=(0, 3))
    assert found.x == near(best, 2)
    if delta == 1:
        assert [settled(delta=1.0), found.fun] == near([0.381, 0.269])


@pytest.mark.parametrize("nu", [0.001, 0.01, 0.1, 1.0])
def test_prototype_noise_does_not_help(nu):
    for prior in (LINEAR, SUDDEN, PERIODIC):
        for name in ("error_reference", "error_tracking"):
            noisy, quiet = (getattr(curve(prior, 0.0, n), name)[1000:].mean() for n in (nu, 0.0))
            assert noisy > quiet
    assert settled(delta=1.0, nu=nu) > settled(delta=1.0)


@pytest.mark.parametrize("error", ["tracking", "reference"])
def test_the_best_settings_beat_their_neighbours_in_simulation(error):
    alphas, drift = np.arange(10, 41, 2), {"delta": 0.3, "prior": 0.65}
    best = theory.best_settings(alphas, 100, error, **drift)

    def simulated(eta, gamma):
        found = theory.simulate(alphas, 100, 30, seed=0, eta=eta, gamma=gamma, **drift)
        return getattr(found, f"error_{error}").mean()

    others = [(best.eta * 3, best.gamma), (best.eta / 3, best.gamma), (best.eta, best.gamma + 1)]
    assert simulated(best.eta, best.gamma) == pytest.approx(best.error, abs=0.01)
    assert simulated(best.eta, best.gamma) < min(simulated(*other) for other in others)
    if error == "tracking":
        X, y, _ = synth.PriorDrift(n_features=100, seed=0, **drift).to_arrays(30_000)
        found = 1 - accuracy(LVQ1(**best.arguments, seed=0), X, y, skip=1000)
        assert found == pytest.approx(best.error, abs=0.015)
