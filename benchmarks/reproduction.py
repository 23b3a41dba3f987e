"""A whole profile from an empty cache, notebook by notebook, and then again from the cache.

Both stay in out/speed/PROFILE until the next measurement, since the full profile's take hours to make.
"""

import os
import re
import shutil
from pathlib import Path

import pandas as pd
from command import reco


def measure(profile: str) -> pd.DataFrame:
    columns, folder = {}, Path("out/speed", profile).resolve()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.environ["RECO_CACHE"] = str(folder / "cache")
    for label in ("From an empty cache", "Repeated"):
        cost = reco(folder, "reproduce", "--profile", profile, "--out", "out")
        times = {
            f"{name} (s)": float(time) for name, time in re.findall(r"Finished (\w+) in (\d+)", cost.messages)
        }
        columns[label] = {"In all (s)": cost.seconds, **times, "Largest process (MB)": cost.megabytes}
    return pd.DataFrame(columns).rename_axis(f"The {profile} profile").reset_index()
