import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from reco.experiments.tracking import ControllerSpec
from reco.references.trajectory import Trajectory


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Nothing that an earlier run computed may stand in for a test's own work."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECO_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def spec():
    return ControllerSpec.load("reco")


@pytest.fixture
def stroll():
    """Three seconds forwards at 0.25 m/s, rising and twisting."""
    time = np.linspace(0, 3, 61)
    pos = np.column_stack([0.25 * time, 0 * time, 0.55 + 0.03 * time])
    return Trajectory(time, pos, Rotation.from_rotvec(np.outer(time, [0.1, 0, 0.05])).as_quat(), "stroll")
