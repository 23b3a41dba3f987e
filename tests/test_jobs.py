import numpy as np
import pandas as pd
import pytest

from reco import RecoError, storage
from reco.experiments import jobs
from reco.experiments.results import Results


def test_jobs_are_cached_by_content_and_resume(tmp_path, monkeypatch):
    monkeypatch.setenv("RECO_CACHE", str(tmp_path / "cache"))
    calls, broken = tmp_path / "calls", tmp_path / "broken"

    def total(values):
        if broken.exists() and values[0] == 2:
            raise ValueError("interrupted")
        with calls.open("a") as file:
            file.write("x")
        return float(values.sum())

    def run(*firsts):
        results = jobs.run_jobs(
            total, [{"values": np.array([first, 0.5])} for first in firsts], ["mpc"], workers=1
        )
        return results, len(calls.read_text())

    broken.touch()
    with pytest.raises(ValueError, match="interrupted"):
        run(1, 2)
    broken.unlink()
    assert run(1, 2) == run(1, 2) == ([1.5, 2.5], 2)
    assert run(2, 3) == ([2.5, 3.5], 3)
    for entry in storage.cache_dir("jobs").iterdir():
        entry.write_text("{cut")
    assert run(1) == ([1.5], 4)
    monkeypatch.setattr(jobs, "source_digest", lambda *_: "edited")
    assert run(1) == ([1.5], 5)


def test_results_carry_their_provenance_and_notice_damage(tmp_path):
    results, table = Results(tmp_path), pd.DataFrame({"a": [1.5, 2.5], "ok": [True, False]})
    results.save("runs", table, policy="abc")
    loaded, provenance = results.load("runs")
    assert loaded.equals(table) and provenance["policy"] == "abc" and "mujoco" in provenance["versions"]
    (tmp_path / "runs.csv").write_text("a,ok\n1.5,True\n")
    with pytest.raises(RecoError, match="damaged"):
        results.load("runs")
