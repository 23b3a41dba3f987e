import errno
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from reco import RecoError, reproduce, storage
from reco.experiments import jobs
from reco.experiments.results import Results

RECO = Path(sys.executable).with_name("reco")
SMALL = [
    "reproduce",
    "benchmark",
    "-p",
    "references",
    "sketch_g0_t5",
    "-p",
    "controllers",
    "umi",
    "-p",
    "workers",
    "2",
]


def start(folder, out):
    return psutil.Popen(
        [RECO, *SMALL, "--out", out],
        cwd=folder,
        env=os.environ | {"RECO_CACHE": str(folder / "cache")},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )


def has_workers(process):
    try:
        return any("LokyProcess" in " ".join(child.cmdline()) for child in process.children(recursive=True))
    except psutil.Error:
        return False


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_reproduction_leaves_no_process_and_two_at_once_resume_it(tmp_path):
    for sign, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        process = start(tmp_path, "first")
        until(partial(has_workers, process))
        family = process.children(recursive=True)
        process.send_signal(sign)
        assert process.wait() == status
        until(lambda family=family: all(map(gone, family)))
        assert "Traceback" not in process.stderr.read() or sign == signal.SIGKILL

    pair = [start(tmp_path, out) for out in ("first", "second")]
    assert all("damaged" not in process.communicate()[1] and process.returncode == 0 for process in pair)
    first, second = (tmp_path / out / "figures" for out in ("first", "second"))
    for table in ("table2_tracking.md", "table_native.md"):
        assert (first / table).read_text() == (second / table).read_text()
    assert len(Results(tmp_path / "first" / "results").load("benchmark")[0]) == 2


def test_a_second_reproduction_into_one_folder_is_refused(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(RecoError, match="Another reproduction"):
        reproduce("tour", out=tmp_path)


def test_a_killed_worker_gives_a_message():
    with pytest.raises(RecoError, match="A worker was killed"):
        jobs.run_jobs(lambda: os.kill(os.getpid(), signal.SIGKILL), [{}], [], fresh=True)


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path):
    (path := tmp_path / "kept.txt").write_text("old")
    with pytest.raises(RecoError, match=r"kept\.txt: the disk is full"), storage.atomic_path(path) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_altered_job_is_noticed_even_if_it_is_still_json(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("RECO_CACHE", str(tmp_path))
    jobs.run_jobs(dict, [{"error": 0.25}], [])
    (entry,) = tmp_path.glob("jobs/*")
    entry.write_bytes(entry.read_bytes().replace(b"0.25", b"0.21"))
    assert jobs.run_jobs(dict, [{"error": 0.25}], []) == [{"error": 0.25}]
    assert f"{entry}: damaged" in capsys.readouterr().err


def test_a_damaged_kernel_is_compiled_again(tmp_path):
    program = "import numpy; from reco.ctcs import capability, task; "
    program += "print(capability.radii(numpy.ones((1, 12)), task.Task((0, 0, 1), 'sticking').phases[:1]))"

    def run():
        environment = os.environ | {"RECO_CACHE": str(tmp_path)}
        return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)

    whole = run()
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:200])
    again = run()
    assert whole.stdout and again.stdout == whole.stdout and "damaged, so radii is compiled" in again.stderr
