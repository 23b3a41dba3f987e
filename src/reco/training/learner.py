"""PPO from rsl-rl, with a resumable checkpoint. The only module that imports torch."""

import io
import json
import pickle
import time
from collections.abc import Callable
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
from reco.policy.network import Network
from reco.storage import atomic_path
from reco.training.environment import Agent, Transition
from reco.training.recipe import Recipe, Stage
from reco.training.tasks import ENVIRONMENTS

_UPDATES_PER_LOG = 20  # also between checkpoints


def read_checkpoint(path: Path, recipe: Recipe, device: str = "cpu") -> dict[str, Any]:
    """What `path` holds of a run of `recipe`; nothing if there is no such file."""
    if not path.exists():
        return {}
    try:
        saved = torch.load(path, map_location=device, weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise RecoError(f"{path}: damaged checkpoint. Delete it to train afresh.") from error
    if saved["recipe"] != json.dumps(asdict(recipe)):
        raise RecoError(
            f"{path} belongs to another run, {saved['recipe']}. "
            "Repeat that run's options to resume it, or choose another folder with --out."
        )
    return saved


class Learner:
    """Trains `recipe`, carrying on from `checkpoint` if that exists."""

    def __init__(self, recipe: Recipe, checkpoint: Path, threads: int) -> None:
        self._recipe, self._checkpoint = recipe, checkpoint
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self._batch_size = recipe.simulations * recipe.steps_per_update
        self._updates = max(recipe.samples // self._batch_size, 1)
        saved = read_checkpoint(checkpoint, recipe, self.device)
        self._update: int = saved.get("update", 0)
        self.curves: list[dict[str, float]] = saved.get("curves", [])

        rng = np.random.default_rng([recipe.seed, self._update])
        torch.manual_seed(int(rng.integers(2**31)))
        torch.set_num_threads(threads)
        self._environment = ENVIRONMENTS[recipe.method](recipe, threads, rng, self._update / self._updates)
        self._observations = self._observe()
        self._ppos = [
            self._build_ppo(*pair) for pair in zip(self._environment.AGENTS, self._observations, strict=True)
        ]
        if saved:
            for ppo, state in zip(self._ppos, saved["ppos"], strict=True):
                ppo.load(state, None, strict=True)
            for name, array in self._environment.learned().items():
                array[:] = saved[name]

    def _build_ppo(self, agent: Agent, seen: TensorDict) -> PPO:
        recipe, hidden = self._recipe, agent.hidden or self._recipe.hidden
        groups = {"actor": ["measured"], "critic": ["measured", "privileged"]}
        noise = {"class_name": "GaussianDistribution", "init_std": agent.noise, "std_type": "log"}
        actor = MLPModel(seen, groups, "actor", agent.actions, hidden, "swish", distribution_cfg=noise)
        with torch.no_grad():
            actor.mlp.output_layer.weight *= 0.1
        ppo = PPO(
            actor,
            MLPModel(seen, groups, "critic", 1, hidden, "swish"),
            RolloutStorage(
                "rl", recipe.simulations, recipe.steps_per_update, seen, [agent.actions], self.device
            ),
            num_learning_epochs=3,
            num_mini_batches=6,
            gamma=agent.discount,
            lam=0.92,
            use_clipped_value_loss=False,
            device=self.device,
        )
        ppo.optimizer = torch.optim.Adam(ppo.optimizer.param_groups[0]["params"], ppo.learning_rate, fused=True)
        return ppo

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def _observe(self) -> list[TensorDict]:
        parts = [self._tensor(part) for part in self._environment.observe()]
        return [
            TensorDict({"measured": measured, "privileged": privileged}, [len(measured)], self.device)
            for measured, privileged in zip(parts[::2], parts[1::2], strict=True)
        ]

    def _collect(self) -> tuple[Transition, float]:
        """Fill each agent's storage. Returns the last transition, and the number of falls."""
        falls = 0.0
        for _ in range(self._recipe.steps_per_update):
            acting = zip(self._ppos, self._observations, strict=True)
            step = self._environment.step(*(ppo.act(seen).cpu().numpy() for ppo, seen in acting))
            self._observations = self._observe()
            ended, extras = (
                self._tensor(step.fell | step.timed_out),
                {"time_outs": self._tensor(step.timed_out)},
            )
            for ppo, seen, reward in zip(
                self._ppos, self._observations, np.atleast_2d(step.reward), strict=True
            ):
                ppo.process_env_step(seen, self._tensor(reward), ended, extras)
            falls += step.fell.sum()
        for ppo, seen in zip(self._ppos, self._observations, strict=True):
            ppo.compute_returns(seen)
        return step, falls

    def _improve(self) -> dict[str, float]:
        """Collect one batch, learn from it, and return its statistics."""
        progress = self._update / self._updates
        self._environment.stage = Stage.at(progress, self._recipe.shaping)
        with torch.inference_mode():
            step, falls = self._collect()
        for agent, ppo in zip(self._environment.AGENTS, self._ppos, strict=True):
            # Exploration and step size both fade, since the final policy is used without noise.
            ppo.entropy_coef = float(np.interp(progress, (0.0, 0.4, 0.8), (0.006, 0.004, 0.0)))
            ppo.desired_kl = float(np.interp(progress, (0.0, 0.6, 1.0), (0.02, 0.015, 0.003)))
            if progress >= agent.start:
                ppo.update()
            else:
                ppo.storage.clear()
        self._update += 1
        return {
            "reward": step.reward.mean(),
            "falls_per_minute": 60 * falls / (self._batch_size * POLICY_PERIOD),
            "action_std": self._ppos[0].actor.output_std.mean().item(),
            "learning_rate": self._ppos[0].learning_rate,
            **{name: value.mean() for name, value in step.terms.items()},
        }

    def train(self, on_checkpoint: Callable[[], object] = lambda: None) -> Network:
        """Train to the end of the budget, rewriting the checkpoint as it goes."""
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
                on_checkpoint()
                bar.set_postfix(
                    reward=means["reward"], falls_per_minute=means["falls_per_minute"], refresh=False
                )
                bar.update(count * size)
        return self.policy()

    def policy(self) -> Network:
        linear = [layer for ppo in self._ppos for layer in ppo.actor.mlp if isinstance(layer, torch.nn.Linear)]
        layers = tuple((layer.weight.numpy(force=True), layer.bias.numpy(force=True)) for layer in linear)
        facts = {"samples": self._update * self._batch_size, "seconds": round(self.curves[-1]["seconds"])}
        return self._environment.POLICY(layers, {**asdict(self._recipe), **facts, "device": self.device})

    def _write_checkpoint(self) -> None:
        contents = {
            "recipe": json.dumps(asdict(self._recipe)),
            "update": self._update,
            "curves": self.curves,
            "ppos": [ppo.save() for ppo in self._ppos],
            **{name: array.tolist() for name, array in self._environment.learned().items()},
        }
        torch.save(contents, buffer := io.BytesIO())  # on a file, it would hide why a write failed
        with atomic_path(self._checkpoint) as scratch:
            scratch.write_bytes(buffer.getvalue())
