"""The studies' measures and statistics, against answers that are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from reco.experiments import statistics
from reco.experiments.benchmark import run_reference, trot_band_rms
from reco.experiments.scorecard import verdict
from reco.experiments.statistics import Estimate
from reco.experiments.studies import Study, ripple_variants
from reco.identification.model import STATE_COLUMNS
from reco.identification.prediction import at_horizons, phase_residual, prediction_errors
from reco.mpc.weights import WITHOUT_IDENTIFICATION
from reco.plots.tables import save_table
from reco.policy.commands import CHANNELS
from reco.robot.loop import columns

TIME = np.arange(1500) / 50


def test_the_six_policies_differ_in_shaping_and_seed_alone():
    specs = Study("full")._specs
    recipes = pd.DataFrame([spec.policy.training for spec in specs.values()]).map(str)
    assert recipes[["shaping", "seed"]].to_numpy().tolist() == [
        [str(kind == "shaped"), str(seed)] for kind, seed in specs
    ]
    assert (recipes.drop(columns=["shaping", "seed", "seconds"]).nunique() == 1).all()
    assert len({spec.model.policy for spec in specs.values()}) == 6


def test_the_residual_is_what_does_not_repeat_with_the_phase(rng):
    phase = 2 * np.pi * 2.75 * TIME % (2 * np.pi)
    stairs, noise = np.sin(2 * np.floor(phase * 8 / np.pi)), rng.normal(0, 0.1, len(TIME))
    assert_allclose(phase_residual(3 + stairs, phase), 0, atol=1e-12)
    assert phase_residual(3 + stairs + noise, phase).std() == pytest.approx(noise.std(), rel=0.02)


def test_the_trot_band_keeps_its_frequencies_only():
    slow, inside, fast = (np.sin(2 * np.pi * hz * TIME) for hz in (0.3, 4.0, 20.0))
    assert trot_band_rms(5 + 3 * slow + 0.4 * inside + 0.5 * fast) == pytest.approx(0.4 / np.sqrt(2), rel=0.02)
    assert np.isnan(trot_band_rms(inside[:10]))


def test_horizons_between_samples_are_interpolated():
    assert_allclose(at_horizons(TIME[1:51, None], (0.1, 0.25, 1.0)).ravel(), (0.1, 0.25, 1.0))


def test_prediction_error_is_normalised_by_the_channels_variance(spec):
    """A model that decays to 0 at once errs by a zero-mean signal's whole variance."""
    run = pd.DataFrame(0.0, range(len(TIME)), [*STATE_COLUMNS, *columns("command", CHANNELS)])
    run[["base_vx", "base_vy", "base_yaw_rate"]] = np.outer(np.sin(2 * np.pi * 0.9 * TIME), (0.1, 0.5, 2.0))
    run["phase"] = 2 * np.pi * 0.9 * TIME % (2 * np.pi)
    errors = prediction_errors(replace(spec.model, tau=np.full(6, 0.025)), [run])
    assert_allclose(errors["normalised_mse"], 1.0, rtol=0.05)
    assert errors["aperiodic_mse"].max() < 0.02  # since this signal repeats with the phase
    assert_allclose(errors.groupby("channel")["mse"].mean(), np.array([0.1, 0.5, 2.0]) ** 2 / 2, rtol=0.05)


def test_ripple_variants_change_the_ripple_alone(spec):
    variants, start = ripple_variants(spec.model), np.r_[0, 0, 0.3, np.zeros(6), 1.0]

    def heights(name, lead=0.0):
        return variants[name].predict(start + lead * np.eye(10)[9], np.zeros((100, 5)), 0.02)[:, 2]

    assert np.ptp(heights("without")[-20:]) < 1e-5 < np.ptp(heights("with")[-20:])
    assert_allclose(heights("shifted"), heights("with", np.pi / 2))


def test_factorial_effects_are_ratios_of_means(rng):
    runs = pd.DataFrame(
        [(group, a, b) for group in range(30) for a in (-0.5, 0.5) for b in (-0.5, 0.5)], columns=[*"gab"]
    )
    values = np.exp(rng.normal(0, 1, 30)[runs.g] - 0.4 * runs.a + 0.1 * runs.b + rng.normal(0, 0.1, len(runs)))
    (m00, m01), (m10, m11) = values.groupby([runs.a, runs.b]).mean().unstack().to_numpy()
    found = statistics.effects(values, runs[["a", "b"]].assign(both=runs.a * runs.b), runs.g)
    assert found["a"].value == pytest.approx(np.sqrt(m10 * m11 / (m00 * m01)) - 1)
    assert found["both"].value == pytest.approx(m11 * m00 / (m10 * m01) - 1)
    assert found["a"].high - found["a"].low < 0.1  # unpaired, the groups' spread would make it ten times that


def test_intervals_cover_the_truth_about_as_often_as_they_say(rng):
    treated, groups, hits = pd.Series([False, True] * 50), pd.Series(np.repeat(range(50), 2)), 0
    for _ in range(150):
        values = np.exp(rng.normal(0, 0.6, 50)[groups] + rng.normal(0, 0.2, 100)) * np.where(treated, 0.7, 1.0)
        _, low, high = statistics.change(pd.Series(values), treated, groups)
        hits += low < -0.3 < high
    assert 0.87 < hits / 150 < 0.99


def test_intervals_over_seeds_and_shares_match_scipy(rng):
    a, b = rng.uniform(1, 2, (2, 3))
    for paired, test in (
        (True, stats.ttest_rel(np.log(a), np.log(b))),
        (False, stats.ttest_ind(np.log(a), np.log(b), equal_var=False)),
    ):
        assert_allclose(statistics.change_over_seeds(a, b, paired)[1:], np.expm1(test.confidence_interval()))
    assert_allclose(statistics.mean(pd.Series(a))[1:], stats.ttest_1samp(a, 0).confidence_interval())
    flags = pd.Series([True] * 17 + [False] * 3)
    assert_allclose(statistics.share(flags)[1:], stats.binomtest(17, 20).proportion_ci(method="wilson"))


@pytest.mark.parametrize(
    ("kind", "paper", "ours", "no_effect", "expected"),
    [
        ("effect", -0.5, (-0.41, -0.6, -0.2), 0, "holds"),
        ("effect", -0.5, (-0.39, -0.6, -0.2), 0, "holds in direction only"),
        ("effect", -0.5, (-0.6, -0.9, 0.1), 0, "does not hold"),
        ("effect", -0.5, (0.5, 0.4, 0.6), 0, "does not hold"),
        ("effect", -0.5, (-0.6,), 0, "does not hold"),
        ("effect", 3.0, (2.5, 2.4, 2.6), 1, "holds in direction only"),
        ("at most", 10, (10.9,), 0, "holds"),
        ("at most", 10, (11.1,), 0, "does not hold"),
        ("at least", 10, (8.9,), 0, "does not hold"),
        ("at least", 10, (50,), 0, "holds"),
        ("about", 10, (50,), 0, "does not hold"),
        ("about", 10, None, 0, "not run"),
        ("hardware", 10, (10,), 0, "needs hardware"),
    ],
)
def test_the_verdict_follows_its_rule(kind, paper, ours, no_effect, expected):
    assert verdict(kind, paper, ours and Estimate(*ours), no_effect) == expected


def test_a_cell_stays_text_in_every_format(tmp_path):
    cell = r"[a] 5% & $x_1$ | \input{y}"
    save_table(pd.DataFrame({"m/s³": ["1 ± 2"]}, pd.Index([cell], name="Name")), "Label", tmp_path / "t")
    assert r"{[}a] 5\% \& \$x\_1\$ \textbar{} \textbackslash{}input\{y\} & 1 $\pm$ 2 \\" in (
        tmp_path / "t.tex"
    ).read_text("utf-8")
    assert r"| \[a] 5% & $x\_1$ \| \\input{y} | 1 ± 2 |" in (tmp_path / "t.md").read_text("utf-8")
    assert pd.read_csv(tmp_path / "t.csv")["Name"][0] == cell


def test_the_ablations_control_is_no_straw_man_on_a_long_path(spec):
    scores = run_reference(
        replace(spec, model=None, weights=WITHOUT_IDENTIFICATION), "sketch_g4_t2", 105
    ).scores
    assert scores["success"] and scores["position_rmse_m"] < 0.06
