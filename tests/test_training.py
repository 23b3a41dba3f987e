import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import reco
from reco.training.learner import Learner
from reco.training.recipe import Recipe, Stage
from reco.training.shaping import SIGMA, ResponseShaping
from reco.training.tasks import LocomotionEnvironment

TINY = Recipe(samples=45 * 16 * 4, simulations=16, steps_per_update=4, hidden=(16, 16))


def shape(response_at, command=0.0, steps=1200):
    """The terms after many steps of one group whose reference has settled on the command."""
    shaping, level = ResponseShaping(4), np.full((4, 5), command)
    for step in range(steps):
        phase = np.full(4, (step + 0.5) * 2 * np.pi / 16 % (2 * np.pi))
        terms = shaping.score(response_at(phase) + level, level, 0 * level, level, phase, np.zeros(4))
    return shaping, terms


def test_a_repeatable_ripple_costs_nothing():
    _, terms = shape(lambda phase: np.sin(2 * phase)[:, None] * SIGMA, command=0.1)
    assert terms.reference.min() > 0.98
    assert max(terms.phase.max(), terms.gain.max(), terms.domain.max()) < 0.02


def test_a_biased_member_pays_for_gain_and_domain_but_not_phase():
    _, terms = shape(lambda _: np.outer([0, 0, 1, 0], SIGMA))
    assert_allclose(terms.reference, [1, 1, np.exp(-1), 1])
    assert_allclose([terms.gain, terms.domain, terms.phase], [[0, 0, 1, 0], [0, 0, 1, 0], [0] * 4], atol=1e-9)


def test_a_ripple_that_the_nominal_member_lacks_pays_for_phase():
    _, terms = shape(lambda phase: np.outer([0, 1, 0, 0], SIGMA) * np.cos(phase)[:, None])
    assert terms.phase[1] > 0.5 and terms.phase[[0, 2, 3]].max() == 0


def test_a_disturbance_closes_the_gate_and_a_new_command_the_masks():
    shaping, _ = shape(lambda _: np.zeros((4, 5)), steps=50)
    zeros, off = np.zeros((4, 5)), np.tile(SIGMA, (4, 1)) * np.arange(4)[:, None] / 3
    shaping.disturb(np.array([3]))
    terms = shaping.score(off, zeros, zeros, zeros + 0.3, np.zeros(4), np.zeros(4))
    assert terms.reference[3] == terms.domain[3] == 0 < min(terms.reference[2], terms.domain[2])
    assert terms.gain.max() == terms.phase.max() == 0


def test_the_switch_turns_off_shaping_and_nothing_else():
    assert Stage.at(1.0, shaping=False) == Stage(1, 0, 0, 1, 1, 1)
    assert Stage.at(1.0, shaping=True) == Stage(1, 1, 1, 1, 1, 1)
    assert Stage.at(0.15, shaping=True).consistency == 0 < Stage.at(0.15, shaping=True).reference


def test_the_shipped_policy_walks_in_the_training_environment(spec, rng):
    environment, falls, errors = LocomotionEnvironment(Recipe(simulations=32), 1, rng, progress=1.0), 0, []
    for _ in range(150):
        step = environment.step(spec.policy(environment.observe()[0]))
        falls, errors = falls + step.fell.sum(), [*errors, step.terms["error_vx"]]
    physics = environment.physics
    assert falls <= 4 and np.mean(errors) < 0.07
    assert np.ptp(physics.ground) > 0.05 and abs(np.median(np.sort(physics.clearance)[:, :2])) < 0.008
    assert_allclose(physics.domain.friction[::4], 0.8)
    assert np.ptp(physics.domain.friction) > 0.5


def test_training_resumes_after_an_interruption(tmp_path, monkeypatch):
    checkpoint, improve, calls = tmp_path / "c.pt", Learner._improve, []

    def interrupted(self):
        calls.append(self._update)
        if len(calls) == 30:
            raise KeyboardInterrupt
        return improve(self)

    monkeypatch.setattr(Learner, "_improve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Learner(TINY, checkpoint, 1).train()
    learner = Learner(TINY, checkpoint, 1)
    policy = learner.train()
    assert calls[30:] == list(range(20, 45))
    assert [row["samples"] for row in learner.curves] == [1280, 2560, 2880]
    assert Learner(TINY, checkpoint, 1).policy().digest == policy.digest

    (observed,), (ppo,) = learner._observations, learner._ppos
    with torch.no_grad():
        assert_allclose(policy(observed["measured"].cpu().numpy()), ppo.actor(observed).cpu(), atol=1e-5)
    with pytest.raises(reco.RecoError, match="another run"):
        Learner(Recipe(seed=1), checkpoint, 1)


def test_training_never_replaces_a_policy(tmp_path):
    (tmp_path / "reco.npz").write_text("mine")
    with pytest.raises(reco.RecoError, match="would replace"):
        reco.train(out=tmp_path)
