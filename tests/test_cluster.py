"""A real scheduler and two workers on loopback. They have a cache and a folder of their own."""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from distributed import Client

import reco
from reco import cluster
from reco.experiments import jobs
from reco.experiments.results import Results
from reco.training.learner import Learner
from reco.training.recipe import Recipe
from reco.training.remote import advance_checkpoints

TINY = Recipe(samples=16 * 4 * 40, simulations=16, steps_per_update=4, hidden=(16, 16))


class Cluster:
    def __init__(self, folder):
        self._folder, self.processes, contact = folder, {}, folder / "scheduler.json"
        self._start("scheduler", "dask_scheduler", "--port", "0", "--scheduler-file", contact)
        self.client = Client(scheduler_file=contact, set_as_default=False)
        self.address = self.client.scheduler.address

    def _start(self, name, program, *arguments):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        self.processes[name] = subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.{program}", *local, *arguments],
            cwd=self._folder,
            env=os.environ | {"RECO_CACHE": str(self._folder / "cache")},
            stderr=subprocess.DEVNULL,
        )

    def fill(self):
        while sum(process.poll() is None for process in self.processes.values()) < 3:
            name = f"worker{len(self.processes)}"
            self._start(name, "dask_worker", self.address, "--name", name, "--nthreads", "1", "--no-nanny")
        self.client.wait_for_workers(2, timeout=120)

    def kill_a_busy_worker(self, when):
        def watch():
            while not (when() and (busy := [at for at, tasks in self.client.processing().items() if tasks])):
                time.sleep(0.02)
            process = self.processes[self.client.scheduler_info()["workers"][busy[0]]["name"]]
            process.kill()
            process.wait()

        (killer := threading.Thread(target=watch, daemon=True)).start()
        return killer


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    running = Cluster(tmp_path_factory.mktemp("cluster"))
    yield running
    running.client.close()
    for process in running.processes.values():
        process.kill()
        process.wait()


@pytest.fixture
def remote(started):
    started.fill()
    return started


def test_a_notebook_gives_the_local_rows_though_a_worker_is_killed(remote, tmp_path, monkeypatch):
    def rows(name, **options):
        monkeypatch.setenv("RECO_CACHE", str(tmp_path / name))
        chosen = {"references": ["sketch_g0_t5"], "seeds": [100], "controllers": "visual-wbc"}
        done = Results(reco.reproduce("benchmark", out=tmp_path / name, parameters=chosen, **options).results)
        return [
            done.load(table)[0].filter(regex="^(?!solve_ms|real_time)") for table in ("benchmark", "native")
        ]

    killer = remote.kill_a_busy_worker(lambda: any((tmp_path / "remote").glob("jobs/*.job")))
    there, here = rows("remote", scheduler=remote.address), rows("local")
    assert not killer.is_alive() and len(remote.client.nthreads()) == 1
    assert len(here[0]) == 2 and all(a.equals(b) for a, b in zip(here, there, strict=True))


def test_training_gives_the_local_weights_and_resumes_on_another_worker(remote, tmp_path):
    advance_checkpoints(remote.address, {tmp_path / "there.pt": TINY}, threads=1)
    there, here = (Learner(TINY, tmp_path / name, 1) for name in ("there.pt", "here.pt"))
    assert there.policy().digest == here.train().digest

    longer, path = Recipe(**vars(TINY) | {"samples": 4 * TINY.samples}), tmp_path / "killed.pt"
    before = []
    killer = remote.kill_a_busy_worker(
        lambda: path.exists() and not before.extend(Learner(longer, path, 1).curves)
    )
    advance_checkpoints(remote.address, {path: longer}, threads=1)
    curves = Learner(longer, path, 1).curves
    assert not killer.is_alive() and 0 < len(before) < len(curves) and curves[: len(before)] == before
    assert [row["samples"] for row in curves] == list(1280 * np.arange(1, 9))


def test_a_worker_with_other_code_is_refused(remote, monkeypatch):
    ours = cluster.installation()
    monkeypatch.setenv("RECO_SCHEDULER", remote.address)
    assert jobs.run_jobs(dict, [{"a": 1}], []) == [{"a": 1}]
    monkeypatch.setattr(cluster, "installation", lambda: ours | {"mujoco": "0"})
    with pytest.raises(reco.RecoError, match="differs from this machine in: mujoco"):
        jobs.run_jobs(dict, [{"a": 2}], [])


def test_a_bad_address_is_refused_before_any_notebook(tmp_path):
    with pytest.raises(reco.RecoError, match="No dask scheduler"):
        reco.reproduce("tour", out=tmp_path / "out", scheduler="nonsense://127.0.0.1:1")
    assert not (tmp_path / "out").exists()
