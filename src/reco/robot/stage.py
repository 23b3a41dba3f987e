"""What surrounds a simulated robot besides the ground, and which arm it carries."""

import mujoco

from reco.robot.description import Arm, Link
from reco.robot.model import world_spec
from reco.robot.terrain import Terrain
from reco.robot.x5 import X5


class Stage:
    """An empty floor and a Go2 + X5. Subclasses add props, loads and what to record of them."""

    arm: Arm = X5
    fittings: tuple[Link, ...] = ()
    start_xy: tuple[float, ...] = (0.0, 0.0)  # of the trunk, which faces along x

    def spec(self, terrain: Terrain) -> mujoco.MjSpec:
        return world_spec(self.arm, terrain, *self.fittings)

    def act(self, model: mujoco.MjModel, data: mujoco.MjData, time: float) -> None:
        """Apply what the surroundings do at `time` on the reference's clock."""

    def observe(self, model: mujoco.MjModel, data: mujoco.MjData) -> dict[str, float]:
        return {}
