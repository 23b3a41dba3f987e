import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from reco.errors import RecoError
from reco.experiments.tracking import ControllerSpec
from reco.references.trajectory import Trajectory
from reco.robot.loop import run
from reco.robot.simulator import SimulatedRobot
from reco.robot.terrain import Terrain


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory, worker_id):
    """Nothing that an earlier run computed may stand in for a test's own work."""
    with pytest.MonkeyPatch.context() as patch:
        # This run's workers share one, so that each thing is compiled once.
        folder = tmp_path_factory.getbasetemp()
        patch.setenv("RECO_CACHE", str((folder if worker_id == "master" else folder.parent) / "cache"))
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


@pytest.fixture
def patiently():
    """Repeats a real-time test that a stall of the machine cut short, as the safety code should."""

    def stalled(text):
        return any(sign in text for sign in ("missed its deadlines", "nothing new came", "State rate"))

    def patiently(attempt, endings):
        for _ in range(3):
            try:
                if not any(map(stalled, endings(result := attempt()))):
                    return result
            except RecoError as error:
                if not stalled(str(error)):
                    raise
        return attempt()

    return patiently


@pytest.fixture
def simulated_session():
    """Writes a session's folder by hand, as docs/formats.md describes it, from a lockstep run."""

    def write(program, folder):
        log = run(SimulatedRobot(Terrain.flat()), program.build(), program.reference)
        folder.mkdir(parents=True)
        header = {"format": 1, "name": program.name, "twin": True, "facts": program.facts}
        (folder / "session.json").write_text(json.dumps(header))
        (folder / "outcome.json").write_text('{"ended": "finished"}')
        log.samples.to_csv(folder / "samples.csv", index=False)

    return write
