"""One environment for each learned controller: its observations, actions, commands and reward."""

from reco.training.environment import Environment
from reco.training.tasks.locomotion import LocomotionEnvironment
from reco.training.tasks.ma import MaEnvironment
from reco.training.tasks.roboduet import RoboDuetEnvironment
from reco.training.tasks.umi import UmiEnvironment
from reco.training.tasks.visual_wbc import VisualWbcEnvironment

_TASKS = LocomotionEnvironment, MaEnvironment, RoboDuetEnvironment, UmiEnvironment, VisualWbcEnvironment
ENVIRONMENTS: dict[str, type[Environment]] = {task.POLICY.METHOD: task for task in _TASKS}
