"""The support-selection studies: Table I, Fig. 4, the sweep over our assumptions, and speed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reco.ctcs.library import CANDIDATES
from reco.ctcs.scene import Scene
from reco.ctcs.task import MODES, Task, paper_tasks
from reco.experiments.contact_jobs import certified_series, compare_methods, refined_series, time_with_highs
from reco.experiments.jobs import run_jobs

SOURCES = (
    "robot/description.py",
    "robot/go2.py",
    "robot/nero.py",
    "robot/model.py",
    "ctcs",
    "experiments/contact_jobs.py",
)
SEED = 0  # of the libraries. Nothing is tuned on seeds below 100.
COUNTS = {"quick": 500, "full": CANDIDATES}


def tasks_for(profile: str) -> list[Task]:
    """All 392, or one for each mode and direction, at a magnitude that steps through all 14."""
    tasks = paper_tasks()
    return tasks if profile == "full" else [tasks[14 * k + (5 * k + 3) % 14] for k in range(28)]


def off_grid_tasks(count: int) -> list[Task]:
    rng = np.random.default_rng(SEED)
    forces = rng.standard_normal((count, 3))
    forces *= (rng.uniform(2, 75, count) / np.linalg.norm(forces, axis=1))[:, None]
    return [Task(tuple(force), MODES[k % 2]) for k, force in enumerate(forces)]


class Study:
    """The experiments on one scene and library seed. Each returns one row for each task and method."""

    def __init__(
        self,
        profile: str,
        scene: str | None = None,
        count: int | None = None,
        seed: int | None = None,
        workers: int = 0,
    ) -> None:
        self.profile, self.tasks, self._workers = profile, tasks_for(profile), workers
        self.scene = Scene.load(scene) if scene else Scene()
        self.count, self.seed = COUNTS[profile] if count is None else count, SEED if seed is None else seed

    def _run(self, function: Callable[..., Any], *jobs: dict[str, Any], fresh: bool = False) -> pd.DataFrame:
        full = [{"scene": self.scene, "count": self.count, "seed": self.seed} | job for job in jobs]
        results = run_jobs(function, full, SOURCES, self._workers, fresh)
        return pd.DataFrame(
            [
                row | {"count": job["count"], "job": k}
                for k, (job, rows) in enumerate(zip(full, results, strict=True))
                for row in rows
            ]
        )

    def comparisons(self) -> pd.DataFrame:
        return self._run(compare_methods, *({"task": task, "heuristics": True} for task in self.tasks))

    def selection(self) -> pd.DataFrame:
        """Every method on the profile's tasks; then exhaustive and certified on forces off the grid."""
        off_grid = off_grid_tasks(20 if self.profile == "full" else 4)
        parts = [
            self.comparisons().assign(on_grid=True),
            self._run(certified_series, {"tasks": self.tasks, "extras": True}).assign(on_grid=True),
            self._run(compare_methods, *({"task": task, "heuristics": False} for task in off_grid)).assign(
                on_grid=False
            ),
        ]
        table = pd.concat(parts, ignore_index=True)
        return table.drop(columns=[name for name in table if name.startswith("feasible: ")] + ["job"])

    def surfaces(self) -> pd.DataFrame:
        """For each mode and surface: how many candidates were feasible over all tasks, and how often it won."""
        runs, rows = self.comparisons(), []
        for mode in MODES:
            exhaustive, ctcs = (
                runs[(runs["mode"] == mode) & (runs["method"] == name)] for name in ("exhaustive", "ctcs")
            )
            for name in (surface.name for surface in self.scene.surfaces):
                picks = {
                    "exhaustive": (exhaustive["surface"] == name).sum(),
                    "ctcs": (ctcs["surface"] == name).sum(),
                }
                rows.append(
                    {"mode": mode, "surface": name, "feasible": exhaustive[f"feasible: {name}"].sum(), **picks}
                )
        return pd.DataFrame(rows)

    def refinement(self) -> pd.DataFrame:
        by_mode = ([task for task in tasks_for("quick") if task.mode == mode] for mode in MODES)
        return self._run(refined_series, *({"tasks": tasks} for tasks in by_mode)).drop(columns="job")

    def sweep(self) -> pd.DataFrame:
        """The picks as each of our assumptions changes, on a tenth of the library."""
        scene, (x, y, z) = self.scene, self.scene.target
        variants = {
            "as assumed": scene,
            "target 0.10 m higher": replace(scene, target=(x, y, z + 0.1)),
            "target 0.10 m lower": replace(scene, target=(x, y, z - 0.1)),
            "target 0.10 m off the surface": replace(scene, target=(x, y - 0.1, z)),
            "foot shift 0.01 m": replace(scene, sampling=replace(scene.sampling, foot_shift=0.01)),
            "foot shift 0.06 m": replace(scene, sampling=replace(scene.sampling, foot_shift=0.06)),
            "trunk acceleration 1 m/s²": replace(scene, limits=replace(scene.limits, base_acceleration=1.0)),
            "trunk acceleration 4 m/s²": replace(scene, limits=replace(scene.limits, base_acceleration=4.0)),
            "reach weight 0.3": replace(scene, weights=replace(scene.weights, reach=0.3)),
            "reach weight 0": replace(scene, weights=replace(scene.weights, reach=0.0)),
        }
        shared = {"tasks": self.tasks, "extras": True, "count": max(self.count // 10, 1)}
        runs = self._run(certified_series, *({"scene": variant, **shared} for variant in variants.values()))
        runs["variant"] = np.array(list(variants))[runs["job"]]
        return runs[["variant", "count", "mode", "fx", "fy", "fz", "method", "certified", "objective"]]

    def scaling(self) -> pd.DataFrame:
        """Against library size: certified on the profile's tasks, the others on the quick profile's."""
        largest = self.count * (10 if self.profile == "full" else 1)
        sizes = sorted({self.count // 100, self.count // 10, self.count, largest} - {0})
        # Each size has a process of its own, so that the memory is that size's alone.
        series = [
            self._run(certified_series, {"tasks": self.tasks, "extras": False, "count": size}, fresh=True)
            for size in sizes
        ]
        jobs = [
            {"task": task, "heuristics": True, "count": size}
            for size in sizes
            if size <= self.count
            for task in tasks_for("quick")
        ]
        runs = pd.concat([*series, self._run(compare_methods, *jobs)], ignore_index=True)
        runs = runs[runs["method"].isin(("exhaustive", "ctcs", "certified-cold", "certified"))]
        measures = runs.groupby(["method", "count"], as_index=False).agg(
            tasks=("mode", "size"),
            **{name: (name, "mean") for name in ("select_s", "lp_count", "build_s", "total_s", "memory_mb")},
        )
        return measures.assign(candidates=measures["count"] * len(self.scene.surfaces))

    def highs(self) -> pd.DataFrame:
        """Three tasks with their LPs timed in HiGHS. The quick profile uses a fifth of its library."""
        count = self.count if self.profile == "full" else max(self.count // 5, 1)
        jobs = ({"task": task, "count": count} for task in tasks_for("quick")[7::7])
        return self._run(time_with_highs, *jobs).drop(columns="job")
