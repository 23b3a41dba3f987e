"""A whole profile from an empty cache, notebook by notebook, and then again from the cache."""

import re
import tempfile
from pathlib import Path

import pandas as pd
from command import reco


def measure(profile: str) -> pd.DataFrame:
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        for label in ("From an empty cache", "Repeated"):
            cost = reco(Path(folder), "reproduce", "--profile", profile, "--out", "out")
            times = {
                f"{name} (s)": float(time)
                for name, time in re.findall(r"Finished (\w+) in (\d+)", cost.messages)
            }
            columns[label] = {"In all (s)": cost.seconds, **times, "Largest process (MB)": cost.megabytes}
    return pd.DataFrame(columns).rename_axis(f"The {profile} profile").reset_index()
