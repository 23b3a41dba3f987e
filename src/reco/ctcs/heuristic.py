"""The paper's CTCS: screen, group, predict from anchors, validate, and evaluate a shortlist."""

from dataclasses import dataclass

import numpy as np

from reco.arrays import Array
from reco.ctcs.capability import capabilities, evaluate, objective, screen
from reco.ctcs.grouping import Grouping
from reco.ctcs.jit import jit
from reco.ctcs.library import Library
from reco.ctcs.polytope import OUTPUTS
from reco.ctcs.records import COORDINATES
from reco.ctcs.sensitivity import linearise
from reco.ctcs.task import CAPS, NORMALISERS


@dataclass(frozen=True)
class Settings:
    """The paper gives no values. Ours come from a library and loads that no reported result uses."""

    diameter: float = 0.55
    tolerance: float = 1.5  # on a predicted capability, as a share of its normaliser
    shortlist: float = 0.02  # as a share of the library
    validate: bool = True
    group: bool = True  # if not, each surface has a single anchor


@dataclass(frozen=True)
class Anchor:
    index: int
    reserves: Array
    gradient: Array
    members: Array


@jit
def _predict(
    robots: Array, poses: Array, which: Array, phases: Array, anchor: int, reserves: Array, gradient: Array
) -> Array:
    """As `evaluate`, but to first order from the anchor."""
    results, guess = np.zeros((len(which), 4)), np.zeros_like(reserves)
    for row, index in enumerate(which):
        for p, axis, side in np.ndindex(len(phases), OUTPUTS, 2):
            value = reserves[p, axis, side]
            for k in range(COORDINATES):
                value += gradient[p, axis, side, k] * (
                    poses[index].coordinates[k] - poses[anchor].coordinates[k]
                )
            guess[p, axis, side] = min(max(value, 0.0), CAPS[axis])
        results[row, 0], results[row, 1], results[row, 2] = measured = capabilities(guess, phases)
        results[row, 3] = objective(robots[0], measured, poses[index].cost)
    return results


class Heuristic:
    """One task's run. `prepare` screens, groups and predicts; `validate` checks; `finish` picks.

    `values` has a row for each candidate, as `evaluate` returns them; `exact` says which are not predictions.
    """

    def __init__(self, library: Library, phases: Array, outputs: Array, settings: Settings) -> None:
        self._library, self._phases, self._outputs, self._settings = library, phases, outputs, settings
        self._arguments = library.lp, library.robot, library.poses
        self._rng, count = np.random.default_rng(library.seed), len(library.poses)
        self.values, self.exact = np.full((count, 4), -np.inf), np.zeros(count, bool)
        self.anchors: list[Anchor] = []
        self.grouping = Grouping.of(library)

    def select(self) -> int:
        self.prepare(screen(*self._arguments, self._phases, self._outputs))
        if self._settings.validate:
            self.validate()
        return self.finish()

    def prepare(self, feasible: Array) -> None:
        for surface, survivors in enumerate(feasible.reshape(-1, self._library.count)):
            members = surface * self._library.count + np.flatnonzero(survivors)
            groups = (
                self.grouping.split(members, self._settings.diameter) if self._settings.group else [members]
            )
            self.anchors += [anchor for group in groups if (anchor := self._model(group))]

    def validate(self) -> None:
        """Probe each group, regroup those that fail, then compare neighbouring anchors' predictions."""
        trusted = []
        for anchor in self.anchors:
            if self._passes_probe(anchor):
                trusted.append(anchor)
                continue
            for group in self.grouping.split(anchor.members, self._settings.diameter / 2):
                if (smaller := self._model(group)) and self._passes_probe(smaller):
                    trusted.append(smaller)
                else:
                    self._evaluate(group)
        self.anchors = trusted
        for surface in range(len(self._library.surfaces)):
            self._cross_check([anchor for anchor in trusted if anchor.index // self._library.count == surface])

    def finish(self) -> int:
        """The best of all that are exact once the shortlist is, or -1 if none is feasible."""
        ranked = np.argsort(-self.values[:, 3], kind="stable")[
            : 1 + int(self._settings.shortlist * len(self.exact))
        ]
        self._evaluate(ranked[np.isfinite(self.values[ranked, 3])])
        return int(np.argmax(np.where(self.exact, self.values[:, 3], -np.inf))) if self.exact.any() else -1

    def _evaluate(self, which: Array) -> None:
        which = which[~self.exact[which]]
        if which.size:
            self.values[which], self.exact[which] = (
                evaluate(*self._arguments, which, self._phases, self._outputs),
                True,
            )

    def _predict(self, anchor: Anchor, which: Array) -> Array:
        return _predict(
            *self._arguments[1:], which, self._phases, anchor.index, anchor.reserves, anchor.gradient
        )

    def _model(self, members: Array) -> Anchor | None:
        """Predict a group from its most central regular member. With none, all end up evaluated exactly."""
        # An anchor with its checks and its probe costs four evaluations.
        if np.count_nonzero(~self.exact[members]) <= 4:
            self._evaluate(members)
            return None
        for index in self.grouping.by_centrality(members):
            reserves, gradient = (
                np.zeros((len(self._phases), OUTPUTS, 2)),
                np.zeros((len(self._phases), OUTPUTS, 2, COORDINATES)),
            )
            direction = self._rng.standard_normal(COORDINATES) * self.grouping.is_free[index]
            direction /= np.linalg.norm(direction)
            regular = linearise(
                *self._arguments, index, self._phases, self._outputs, direction, reserves, gradient
            )
            anchor = Anchor(index, reserves, gradient, members)
            self.values[index], self.exact[index] = self._predict(anchor, np.array([index]))[0], True
            if regular:
                others = members[~self.exact[members]]
                self.values[others] = self._predict(anchor, others)
                return anchor
        return None

    def _differ(self, a: Array, b: Array) -> Array:
        return np.any(np.abs(a[:, :3] - b[:, :3]) > self._settings.tolerance * NORMALISERS, axis=1)

    def _passes_probe(self, anchor: Anchor) -> bool:
        probe = anchor.members[self.grouping.distances(np.array([anchor.index]), anchor.members).argmax(axis=1)]
        self._evaluate(probe)
        return not self._differ(self._predict(anchor, probe), self.values[probe])[0]

    def _cross_check(self, anchors: list[Anchor]) -> None:
        if len(anchors) < 2:
            return
        members = np.concatenate([anchor.members for anchor in anchors])
        owners = np.repeat(np.arange(len(anchors)), [len(anchor.members) for anchor in anchors])
        distances = self.grouping.distances(members, np.array([anchor.index for anchor in anchors]))
        distances[np.arange(len(members)), owners] = np.inf
        close = (distances.min(axis=1) <= self._settings.diameter / 2) & ~self.exact[members]
        members, nearest = members[close], distances[close].argmin(axis=1)
        for other in np.unique(nearest):
            near = members[nearest == other]
            self._evaluate(near[self._differ(self._predict(anchors[other], near), self.values[near])])
