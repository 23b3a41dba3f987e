"""The programs of the robot notebooks."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from reco.ctcs.bracing.controller import BracingController
from reco.ctcs.bracing.trial import APPROACH
from reco.ctcs.task import MODES
from reco.errors import require_choice, require_count
from reco.experiments import bracing, playback
from reco.experiments.benchmark import SEED
from reco.experiments.placing import anchor
from reco.experiments.profiles import listed
from reco.experiments.sessions.program import Program
from reco.experiments.sessions.tasks import TASKS
from reco.experiments.tracking import ControllerSpec, lead_in_for
from reco.identification.excitation import KINDS, Playback, command_signal
from reco.policy.loading import PolicySource, load_policy
from reco.references.benchmark import generate
from reco.references.build import Motion
from reco.references.trajectory import Trajectory
from reco.robot.terrain import Terrain

REFERENCES = {
    "quick": ("sketch_g2_t5",),
    "full": tuple(f"sketch_g{geometry}_t{timing}" for geometry, timing in product(range(4), (4, 5))),
}
# The paper's two, then ours.
CONTROLLERS = {"unshaped": ("reco", "unshaped"), "shaped": ("reco", "reco"), "reco-plus": ("reco-plus", "reco")}


def following(reference: Trajectory, spec: ControllerSpec, label: str, mocap: bool, seed: int = 0) -> Program:
    """Follow a `reference` that has been placed on flat ground."""
    lead_in, facts = lead_in_for(reference, Terrain.flat()), {"controller": label, **spec.digests()}
    return Program(
        f"{reference.name}-{label}", spec.build, reference, lead_in, mocap=mocap, seed=seed, facts=facts
    )


def marching() -> Program:
    """Holds the tool still for a few seconds."""
    return following(
        Motion.start(name="still").hold(2.0).poses, ControllerSpec.load("reco-plus"), "reco-plus", False
    )


def tracking(profile: str, references: Any = None, controllers: Any = None) -> Iterator[Program]:
    labels = listed("controllers", controllers, tuple(CONTROLLERS))
    for label in labels:
        require_choice("A controller", label, CONTROLLERS)
    for (seed, name), label in product(
        enumerate(listed("references", references, REFERENCES[profile])), labels
    ):
        reference = anchor(generate(name, SEED), Terrain.flat())
        yield following(reference, ControllerSpec.load(*CONTROLLERS[label]), label, mocap=True, seed=seed)


def tasks(profile: str, names: Any = None) -> Iterator[Program]:
    spec = ControllerSpec.load("reco-plus")
    for name, run in product(listed("tasks", names, tuple(TASKS)), range(3 if profile == "full" else 1)):
        require_choice("A task", name, TASKS)
        task, facts = TASKS[name], {"task": name, **spec.digests()}
        yield Program(f"{name}-{run}", spec.build, task.motion().poses, stage=task, seed=run, facts=facts)


def excitation(profile: str, policy: PolicySource | None, runs: int | None, mocap: bool) -> Iterator[Program]:
    """Steps, ramps and chirps, each in a session of its own. The arm moves in every other."""
    walking, count = load_policy(policy or "reco"), {"quick": 2, "full": 4}[profile] if runs is None else runs
    require_count("runs", count, least=2)
    for index in range(count):
        rng, kind = np.random.default_rng([SEED, index]), KINDS[index % len(KINDS)]
        signal = command_signal(kind, playback.DURATION, rng, walking.interface)
        build = partial(
            Playback, walking, signal, index % 2 * rng.uniform(-0.4, 0.4, 6), rng.uniform(0.1, 0.5, 6)
        )
        facts = {"policy": walking.digest, "excitation": kind}
        yield Program(f"{index}-{kind}", build, playback.clock(playback.DURATION), mocap=mocap, facts=facts)


def support(profile: str, force: Any = None, modes: Any = None) -> Iterator[Program]:
    candidates, count, _ = bracing.SIZES[profile]
    for mode in listed("modes", modes, MODES):
        trial, certified, _ = bracing.trial_for(force or bracing.LOADS[0], mode, True, candidates)
        facts: Mapping[str, Any] = bracing.describe(trial, certified)
        build, reference = partial(BracingController, trial), trial.reference()
        for seed in range(count):
            yield Program(f"{mode}-{seed}", build, reference, APPROACH, trial, True, seed, dict(facts))
