from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from reco import RecoError
from reco.experiments.tracking import ControllerSpec
from reco.identification.excitation import KINDS, command_signal
from reco.identification.fit import Forecasts, fit
from reco.identification.model import STATE_COLUMNS, ResponseModel, base_rates
from reco.policy.commands import CHANNELS
from reco.robot.loop import columns

TRUE = ResponseModel(
    gain=np.array([0.9, 1.1, 0.8, 0.7, 1.2]),
    tau=np.array([0.25, 0.35, 0.15, 0.3, 0.2, 0.4]),
    height=np.array(0.31),
    a0=np.array([[0.002, 0.005], [0.01, 0.004], [0.015, 0.003]]),
    a1=np.array([[0.003, -0.004], [0.02, 0.01], [-0.01, 0.006]]),
    beta=np.array([[0.5, -2.0], [2.5, 1.0], [-1.0, 0.2]]),
    gait_hz=2.75,
)


def ripple(model, speed, phase):
    """Eq. 7's delta, written out directly."""
    return np.sum((model.a0 + model.a1 * speed) * np.sin(np.array([1, 2]) * phase + model.beta), axis=1)


def test_the_rates_integrate_to_the_closed_form():
    command, start = (
        np.array([0.6, -0.3, 0.5, 0.04, 0.2]),
        np.array([0, 0, 0.28, 0, 0.1, 0.05, 0.1, 0.2, 0, 1.0]),
    )
    end = solve_ivp(
        lambda _, x: base_rates(x, command, TRUE.coefficients()), (0, 0.5), start, rtol=1e-10, atol=1e-12
    ).y[:, -1]
    target, decay = np.r_[TRUE.gain * command, 0] + np.eye(6)[3] * TRUE.height, np.exp(-0.5 / TRUE.tau)
    first, last = (ripple(TRUE, np.sqrt(x[6] ** 2 + x[7] ** 2 + 1e-3), x[9]) for x in (start, end))
    assert_allclose(end[6:9], target[:3] + decay[:3] * (start[6:9] - target[:3]), atol=1e-8)
    assert_allclose(
        end[[2, 4, 5]] - last, target[3:] + decay[3:] * (start[[2, 4, 5]] - first - target[3:]), atol=1e-8
    )
    assert end[9] == pytest.approx(1 + np.pi * 2.75)


def test_the_angle_rates_give_the_body_yaw_rate(rng):
    state = rng.uniform(-0.5, 0.5, 10)
    rates = np.array(base_rates(state, rng.uniform(-0.3, 0.3, 5), TRUE.coefficients()))
    before, after = (Rotation.from_euler("ZYX", state[3:6] + dt * rates[3:6]) for dt in (0, 1e-7))
    assert (before.inv() * after).as_rotvec()[2] / 1e-7 == pytest.approx(state[8], abs=1e-5)
    assert_allclose(rates[:2], Rotation.from_euler("z", state[3]).apply([*state[6:8], 0])[:2])


def test_the_fit_recovers_known_parameters_from_noisy_runs(rng, spec):
    runs = []
    for kind in KINDS * 3:
        signal, start = (
            command_signal(kind, 12, rng, spec.policy.interface),
            np.r_[0, 0, 0.3, np.zeros(6), rng.uniform(0, 6)],
        )
        states = np.r_[[start], TRUE.predict(start, np.repeat(signal, 4, axis=0), 0.005)[3:-4:4]]
        states += rng.standard_normal(states.shape) * np.r_[[2e-4] * 6, [3e-3] * 3, 0]
        runs.append(
            pd.DataFrame(np.c_[states, signal], columns=[*STATE_COLUMNS, *columns("command", CHANNELS)])
        )
    fitted = fit(Forecasts.cut(runs), spec.policy.interface)
    assert_allclose(fitted.gain, TRUE.gain, rtol=0.01)
    assert_allclose(fitted.tau, TRUE.tau, rtol=0.05)
    assert fitted.height == pytest.approx(0.31, abs=2e-4)
    for speed, phase in rng.uniform(0, (0.5, 6.3), (20, 2)):
        assert_allclose(ripple(fitted, speed, phase), ripple(TRUE, speed, phase), atol=5e-4)


def test_a_model_file_names_its_policy(spec, tmp_path):
    path = tmp_path / "model.json"
    replace(TRUE, policy=spec.policy.digest).save(path)
    assert_allclose(ResponseModel.load(path).coefficients(), TRUE.coefficients(), rtol=0)
    for broken, message in (
        (replace(TRUE, policy="abc"), "fitted to policy abc"),
        (replace(TRUE, tau=-TRUE.tau), "damaged"),
    ):
        broken.save(path)
        with pytest.raises(RecoError, match=message):
            ControllerSpec.load(model=path)
