"""Response shaping: the paper's Eq. 4, Eq. 5 and Table I."""

from dataclasses import dataclass

import numpy as np

from reco.arrays import Array
from reco.policy.commands import BANDWIDTH, POLICY_PERIOD, RATE_LIMIT
from reco.training.recipe import GROUP_SIZE

SIGMA = np.array([0.10, 0.09, 0.20, 0.018, 0.04])  # each channel's error scale, which also weighs it
RECOVERY_TIME = 0.6  # s for which a push or a reset closes the gate
_TREND_TIME = 0.5
_PHASE_BINS, _SPEED_EDGES = 16, (0.15, 0.35, 0.6)
_MEMORY, _MIN_VISITS = 2000, 45  # visits to a bin: remembered, and needed before it counts


class GaitEstimate:
    """The paper's delta hat: running means of the detrended response over phase and speed bins."""

    def __init__(self) -> None:
        self.visits = np.zeros(_PHASE_BINS * (len(_SPEED_EDGES) + 1))
        self.means = np.zeros((len(self.visits), len(SIGMA)))

    @staticmethod
    def bins(phase: Array, speed: Array) -> Array:
        phase_bin = (phase * (_PHASE_BINS / (2 * np.pi))).astype(int) % _PHASE_BINS
        return np.searchsorted(_SPEED_EDGES, speed) * _PHASE_BINS + phase_bin

    def __getitem__(self, bins: Array) -> Array:
        return (self.means * (self.visits >= _MIN_VISITS)[:, None])[bins]

    def update(self, bins: Array, ripple: Array) -> None:
        counts, change = np.bincount(bins, minlength=len(self.visits)), np.zeros_like(self.means)
        np.add.at(change, bins, ripple - self.means[bins])
        self.visits = np.minimum(self.visits + counts, _MEMORY)
        self.means += change / np.maximum(self.visits, 1)[:, None]


@dataclass(frozen=True)
class ShapingTerms:
    """Per simulation: a reward in [0, 1], and three penalties in units of SIGMA squared."""

    reference: Array
    phase: Array
    gain: Array
    domain: Array


class ResponseShaping:
    """Scores the response of simulations that come in groups, each led by its nominal member."""

    def __init__(self, count: int) -> None:
        self.gait = GaitEstimate()
        self.is_nominal = np.arange(count) % GROUP_SIZE == 0
        self.recovery = np.zeros(count)  # s until the gate opens
        self._trend, self._settled, self._command = np.zeros((3, count, len(SIGMA)))

    def disturb(self, which: Array) -> None:
        self.recovery[which] = RECOVERY_TIME

    def score(
        self, response: Array, reference: Array, rate: Array, command: Array, phase: Array, standing: Array
    ) -> ShapingTerms:
        """Advance by one policy period. `reference` and `rate` are the reference generator's state."""
        self.recovery = np.maximum(self.recovery - POLICY_PERIOD, 0.0)
        gate, trotting = self.recovery <= 1e-9, standing == 0
        steady = (np.abs(command - self._command) < 1e-6) & (np.abs(rate) < RATE_LIMIT)
        self._settled, self._command = (self._settled + POLICY_PERIOD) * steady, command

        # The slow part of the response is the reference plus the low-passed error. Low-passing the
        # response itself would count half a second of every transient as gait ripple.
        self._trend += POLICY_PERIOD / _TREND_TIME * (response - reference - self._trend)
        ripple = response - reference - self._trend
        bins = self.gait.bins(phase, np.hypot(reference[:, 0], reference[:, 1]))
        periodic = self.gait[bins] * trotting[:, None]
        teaches = self.is_nominal & gate & trotting
        self.gait.update(bins[teaches], ripple[teaches])

        smooth = response - periodic
        nominal = np.repeat(smooth[::GROUP_SIZE], GROUP_SIZE, axis=0)
        comparable = gate & np.repeat(gate[::GROUP_SIZE], GROUP_SIZE)

        def penalty(error: Array, mask: Array) -> Array:
            # Capped, so that one stumble cannot wipe out the reward that leads back from it.
            return np.mean(mask * np.minimum((error / SIGMA) ** 2, 9.0), axis=1)

        return ShapingTerms(
            reference=gate * np.mean(np.exp(-(((smooth - reference) / SIGMA) ** 2)), axis=1),
            phase=gate * penalty(ripple - periodic, self._settled >= 2 / BANDWIDTH),
            gain=gate * penalty(smooth - command, self._settled >= 3 / BANDWIDTH),
            domain=penalty(smooth - nominal, comparable[:, None]),
        )
