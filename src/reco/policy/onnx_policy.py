"""A walking policy from elsewhere: NAME.onnx, with its layout declared in NAME.toml."""

import tempfile
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from reco.arrays import Array
from reco.errors import RecoError, require_extra
from reco.policy.onnx_layout import Layout, Moment
from reco.policy.protocol import Actor
from reco.robot.interfaces import RobotState
from reco.storage import digest

MAX_BYTES = 500_000_000


def _blank(port: Any) -> Array:
    """Zeros that fit an input. Axes of free length are the batch's."""
    shape = [size if isinstance(size, int) else 1 for size in port.shape]
    return np.zeros(shape, np.float64 if port.type == "tensor(double)" else np.float32)


class _History:
    """The last frames end to end. The first frame stands in for those before it."""

    def __init__(self, length: int, newest_first: bool) -> None:
        self._frames: deque[Array] = deque(maxlen=length)
        self._length, self._order = length, reversed if newest_first else iter

    def __call__(self, frame: Array) -> Array:
        self._frames.extend([frame] * (1 if self._frames else self._length))
        return np.concatenate([*self._order(self._frames)])


class OnnxPolicy:
    """The first input is the observation and the first output the action.

    Further inputs are a recurrent network's memory: they start at zero and are fed the further outputs.
    """

    def __init__(self, path: Path) -> None:
        runtime = require_extra("onnxruntime", "onnx", "An ONNX policy")
        declaration = path.with_suffix(".toml")
        if not declaration.is_file():
            raise RecoError(f"{path}: declare its joints and observations in {declaration} (docs/policies.md).")
        # torch's exporter keeps the weights in a second file.
        files = [file for file in (path, Path(f"{path}.data"), declaration) if file.is_file()]
        if sum(file.stat().st_size for file in files) > MAX_BYTES:
            raise RecoError(f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB.")
        text = declaration.read_text("utf-8-sig", errors="replace")
        try:
            self._layout = Layout(text)
        except RecoError as error:
            raise RecoError(f"{declaration}: {error}") from None
        self.interface = self._layout.interface
        self._files = {file.name: file.read_bytes() for file in files}
        self.digest = digest(*list(self._files.values())[:-1], text)
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            self._session = runtime.InferenceSession(path, options, ["CPUExecutionProvider"])
            blanks = self._blanks()
            action, *memory = self._session.run(None, blanks)
        except Exception as error:  # ONNX Runtime's errors have no other base in common
            raise RecoError(f"{path}: not an ONNX network that runs on floats ({error}).") from error
        observation, *remembered = blanks.values()
        if observation.size != self._layout.size:
            raise RecoError(
                f"{path} takes {observation.size} observations, "
                f"but {declaration} declares {self._layout.size}: {self._layout}."
            )
        if action.size != 12:
            raise RecoError(f"{path} gives {action.size} actions, where the legs need 12.")
        if [part.shape for part in remembered] != [part.shape for part in memory[: len(remembered)]]:
            raise RecoError(
                f"{path} has the inputs {', '.join(blanks)}. Export it with one, the observation; "
                "any others must be a memory that its further outputs return."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self._files,)  # a session cannot be sent, and a worker may not see our files

    def _blanks(self) -> dict[str, Array]:
        return {port.name: _blank(port) for port in self._session.get_inputs()}

    def start(self, state: RobotState) -> Actor:
        layout, inputs, action = self._layout, self._blanks(), np.zeros(12)
        observation_name, *memory_names = inputs
        histories = [_History(term.history, layout.newest_first) for term in layout.terms]
        stacked, ours = _History(layout.history, layout.newest_first), np.argsort(layout.joints)

        def act(state: RobotState, command: Array, phase: float, standing: bool) -> Array:
            now = Moment(state, command, phase, action)
            parts = [
                past(term.scale * term.read(now)) for term, past in zip(layout.terms, histories, strict=True)
            ]
            seen = stacked(np.concatenate(parts))
            inputs[observation_name].flat[:] = seen.clip(-layout.clip_observation, layout.clip_observation)
            output, *memory = self._session.run(None, inputs)
            inputs.update(zip(memory_names, memory, strict=False))
            action[:] = output.ravel().clip(-layout.clip_action, layout.clip_action)
            return (layout.default_angles + layout.action_scale * action)[ours]

        return act


def _unpack(files: dict[str, bytes]) -> OnnxPolicy:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, contents in files.items():
            (Path(folder) / name).write_bytes(contents)
        return OnnxPolicy(Path(folder) / next(iter(files)))
