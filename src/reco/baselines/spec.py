"""Each baseline by name: its controller, its weights and the settings that it was tuned to."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from reco.baselines.ma import MaController, MaPolicy, MaSettings
from reco.baselines.pure_mpc import PureMpcController, PureMpcSettings
from reco.baselines.pursuit import Pursuit
from reco.baselines.roboduet import RoboDuetController, RoboDuetPolicy
from reco.baselines.umi import UmiController, UmiPolicy, UmiSettings
from reco.baselines.visual_wbc import VisualWbcController, VisualWbcPolicy
from reco.errors import RecoError
from reco.policy.loading import policy_path
from reco.policy.network import Network
from reco.robot.interfaces import StreamController


class Baseline(NamedTuple):
    controller: Any
    policy: type[Network] | None
    settings: Any


# With no sideways command, the trunk must face where it is going.
_STEERING = Pursuit(
    reach=0.58,
    nearest=0.35,
    tangent=1.0,
    pointing=0.1,
    bearing=1.0,
    top_speeds=(0.85, 0.0, 1.3),
    clamp_orientation=False,
)
BASELINES = {
    "ma": Baseline(MaController, MaPolicy, MaSettings()),
    "pure-mpc": Baseline(PureMpcController, None, PureMpcSettings()),
    "umi": Baseline(UmiController, UmiPolicy, UmiSettings()),
    "roboduet": Baseline(RoboDuetController, RoboDuetPolicy, Pursuit()),
    "visual-wbc": Baseline(VisualWbcController, VisualWbcPolicy, _STEERING),
}


@dataclass(frozen=True)
class BaselineSpec:
    """All that it takes to build a baseline, in another process too."""

    name: str
    policy: Network | None
    settings: Any

    @classmethod
    def load(cls, name: str, policy: object = None) -> "BaselineSpec":
        """The baseline `name` with its shipped weights, or with a file from `reco train NAME`."""
        _, kind, settings = BASELINES[name]
        if kind is None:
            if policy is not None:
                raise RecoError(f"{name} learns nothing, so it takes no policy.")
            return cls(name, None, settings)
        if isinstance(policy, str | Path | None):
            policy = kind.load(policy_path(name if policy is None else policy))
        if not isinstance(policy, kind):
            raise RecoError(f"{name} takes only a policy from `reco train {name}`.")
        return cls(name, policy, settings)

    def streamed(self) -> "BaselineSpec":
        return self  # none looks further ahead than a stream allows

    def build(self) -> StreamController:
        return BASELINES[self.name].controller(self.policy, self.settings)

    def digests(self) -> dict[str, str]:
        return {"policy": self.policy.digest if self.policy else "none"}
