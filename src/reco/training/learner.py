"""PPO from rsl-rl, with a resumable checkpoint. The only module that imports torch."""

import json
import pickle
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict
from tqdm import tqdm

from reco.errors import RecoError
from reco.policy.commands import POLICY_PERIOD
from reco.policy.network import Policy
from reco.storage import atomic_path
from reco.training.environment import LocomotionEnvironment
from reco.training.recipe import Recipe, Stage

_UPDATES_PER_LOG = 20  # also between checkpoints


class Learner:
    """Trains `recipe`, carrying on from `checkpoint` if that exists."""

    def __init__(self, recipe: Recipe, checkpoint: Path, threads: int) -> None:
        self._recipe, self._checkpoint = recipe, checkpoint
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self._batch_size = recipe.simulations * recipe.steps_per_update
        self._updates = max(recipe.samples // self._batch_size, 1)
        saved = self._read_checkpoint()
        self._update: int = saved.get("update", 0)
        self.curves: list[dict[str, float]] = saved.get("curves", [])

        rng = np.random.default_rng([recipe.seed, self._update])
        torch.manual_seed(int(rng.integers(2**31)))
        torch.set_num_threads(threads)
        self._environment = LocomotionEnvironment(recipe, threads, rng, self._update / self._updates)
        self._observation = self._observe()
        self._ppo = self._build_ppo()
        if saved:
            self._ppo.load(saved["ppo"], None, strict=True)
            estimate = self._environment.shaping.gait
            estimate.means, estimate.visits = np.array(saved["gait_means"]), np.array(saved["gait_visits"])

    def _build_ppo(self) -> PPO:
        recipe, seen = self._recipe, self._observation
        groups = {"actor": ["measured"], "critic": ["measured", "privileged"]}
        noise = {"class_name": "GaussianDistribution", "init_std": 0.5, "std_type": "log"}
        actor = MLPModel(seen, groups, "actor", 12, recipe.hidden, "swish", distribution_cfg=noise)
        with torch.no_grad():
            actor.mlp.output_layer.weight *= 0.1
        ppo = PPO(
            actor,
            MLPModel(seen, groups, "critic", 1, recipe.hidden, "swish"),
            RolloutStorage("rl", recipe.simulations, recipe.steps_per_update, seen, [12], self.device),
            num_learning_epochs=3,
            num_mini_batches=6,
            gamma=0.98,
            lam=0.92,
            use_clipped_value_loss=False,
            device=self.device,
        )
        ppo.optimizer = torch.optim.Adam(ppo.optimizer.param_groups[0]["params"], ppo.learning_rate, fused=True)
        return ppo

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def _observe(self) -> TensorDict:
        measured, privileged = map(self._tensor, self._environment.observe())
        return TensorDict({"measured": measured, "privileged": privileged}, [len(measured)], self.device)

    def _improve(self) -> dict[str, float]:
        """Collect one batch, learn from it, and return its statistics."""
        ppo, progress = self._ppo, self._update / self._updates
        self._environment.stage = Stage.at(progress, self._recipe.shaping)
        # Exploration and step size both fade, since the final policy is used without noise.
        ppo.entropy_coef = float(np.interp(progress, (0.0, 0.4, 0.8), (0.006, 0.004, 0.0)))
        ppo.desired_kl = float(np.interp(progress, (0.0, 0.6, 1.0), (0.02, 0.015, 0.003)))
        falls = 0.0
        with torch.inference_mode():
            for _ in range(self._recipe.steps_per_update):
                step = self._environment.step(ppo.act(self._observation).cpu().numpy())
                self._observation = self._observe()
                ended, extras = (
                    self._tensor(step.fell | step.timed_out),
                    {"time_outs": self._tensor(step.timed_out)},
                )
                ppo.process_env_step(self._observation, self._tensor(step.reward), ended, extras)
                falls += step.fell.sum()
            ppo.compute_returns(self._observation)
        _, statistics = ppo.update()
        self._update += 1
        return {
            "reward": step.reward.mean(),
            "falls_per_minute": 60 * falls / (self._batch_size * POLICY_PERIOD),
            "action_std": statistics["Model/mean_policy_std"],
            "learning_rate": ppo.learning_rate,
            **{name: value.mean() for name, value in step.terms.items()},
        }

    def train(self, curves_path: Path) -> Policy:
        """Train to the end of the budget, rewriting the checkpoint and the curves as it goes."""
        size = self._batch_size
        label = f"training on {self.device}"
        with tqdm(
            None, label, self._updates * size, initial=self._update * size, unit="", unit_scale=True
        ) as bar:
            while self._update < self._updates:
                started, count = time.perf_counter(), min(_UPDATES_PER_LOG, self._updates - self._update)
                means = pd.DataFrame([self._improve() for _ in range(count)]).mean().to_dict()
                seconds = time.perf_counter() - started + (self.curves[-1]["seconds"] if self.curves else 0.0)
                self.curves.append({"samples": self._update * size, "seconds": seconds, **means})
                self._write_checkpoint()
                with atomic_path(curves_path) as scratch:
                    pd.DataFrame(self.curves).to_csv(scratch, index=False, float_format="%.5g")
                bar.set_postfix(
                    reward=means["reward"], falls_per_minute=means["falls_per_minute"], refresh=False
                )
                bar.update(count * size)
        return self.policy()

    def policy(self) -> Policy:
        linear = [layer for layer in self._ppo.actor.mlp if isinstance(layer, torch.nn.Linear)]
        layers = tuple((layer.weight.numpy(force=True), layer.bias.numpy(force=True)) for layer in linear)
        facts = {"samples": self._update * self._batch_size, "seconds": round(self.curves[-1]["seconds"])}
        return Policy(layers, {**asdict(self._recipe), **facts, "device": self.device})

    def _write_checkpoint(self) -> None:
        estimate = self._environment.shaping.gait
        contents = {
            "recipe": json.dumps(asdict(self._recipe)),
            "update": self._update,
            "curves": self.curves,
            "ppo": self._ppo.save(),
            "gait_means": estimate.means.tolist(),
            "gait_visits": estimate.visits.tolist(),
        }
        with atomic_path(self._checkpoint) as scratch, scratch.open("wb") as file:
            torch.save(contents, file)

    def _read_checkpoint(self) -> dict[str, Any]:
        if not self._checkpoint.exists():
            return {}
        try:
            saved = torch.load(self._checkpoint, map_location=self.device, weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise RecoError(f"{self._checkpoint}: damaged checkpoint. Delete it to train afresh.") from error
        if saved["recipe"] != json.dumps(asdict(self._recipe)):
            raise RecoError(
                f"{self._checkpoint} belongs to another run, {saved['recipe']}. "
                "Repeat that run's options to resume it, or choose another folder with --out."
            )
        return saved
