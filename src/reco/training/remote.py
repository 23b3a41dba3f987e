"""Trains on a cluster. Checkpoints pass through the scheduler, so that a killed worker's successor resumes."""

import tempfile
import time
import uuid
from collections.abc import Mapping
from pathlib import Path

from tqdm import tqdm

from reco import cluster
from reco.storage import atomic_path
from reco.training.recipe import Recipe

_POLL = 1.0  # s


def _train(recipe: Recipe, name: str, threads: int) -> None:
    import distributed

    from reco.training.learner import Learner

    client = distributed.get_client()
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder) / "checkpoint.pt"
        if saved := client.get_metadata([name, "checkpoint"]):
            checkpoint.write_bytes(saved)
        learner = Learner(recipe, checkpoint, threads or distributed.get_worker().state.nthreads)

        def publish() -> None:
            # A running task cannot be cancelled from outside, so it stops once nobody waits for it.
            if client.get_metadata([name, "samples"], None) is None:
                raise InterruptedError("The training was abandoned.")
            client.set_metadata(
                [name], {"checkpoint": checkpoint.read_bytes(), "samples": learner.curves[-1]["samples"]}
            )

        learner.train(publish)


def advance_checkpoints(address: str, recipes: Mapping[Path, Recipe], threads: int) -> None:
    """Bring each local checkpoint to the end of its recipe, with one task each."""
    names, fetched = {path: f"reco-{uuid.uuid4().hex}" for path in recipes}, dict.fromkeys(recipes, 0)
    total = sum(recipe.samples for recipe in recipes.values())
    with (
        cluster.connect(address) as client,
        tqdm(None, f"training on {address}", total, unit="", unit_scale=True) as bar,
    ):
        try:
            tasks = []
            for path, name in names.items():
                client.set_metadata(
                    [name], {"checkpoint": path.read_bytes() if path.exists() else b"", "samples": 0}
                )
                tasks.append(
                    client.submit(
                        *cluster.task(_train, recipes[path], name, threads),
                        key=name,
                    )
                )
            while tasks:
                time.sleep(_POLL)
                finished = [task for task in tasks if task.done()]
                for path, name in names.items():
                    if (samples := client.get_metadata([name, "samples"])) > fetched[path]:
                        with atomic_path(path) as scratch:
                            scratch.write_bytes(client.get_metadata([name, "checkpoint"]))
                        bar.update(samples - fetched[path])
                        fetched[path] = samples
                for task in finished:
                    task.result()
                    tasks.remove(task)
        finally:
            for name in names.values() if client.status == "running" else ():
                client.set_metadata([name], {})
