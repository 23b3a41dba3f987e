"""Finds a policy by name, opens its file, or accepts it as an object."""

from pathlib import Path

from reco.errors import RecoError
from reco.policy.network import Policy
from reco.policy.onnx_policy import OnnxPolicy
from reco.policy.protocol import Interface, WalkingPolicy
from reco.storage import POLICY_DIR

PolicySource = str | Path | WalkingPolicy


def policy_path(name_or_path: str | Path) -> Path:
    """The file of a shipped policy such as "reco", or the given file."""
    shipped = {path.stem: path for path in sorted(POLICY_DIR.glob("*.npz"))}
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise RecoError(f"{path}: no such policy. Give a policy file or one of: {', '.join(sorted(shipped))}.")
    return path


def load_policy(source: PolicySource) -> WalkingPolicy:
    if not isinstance(source, str | Path):
        if isinstance(source, WalkingPolicy) and isinstance(source.interface, Interface):
            return source
        raise RecoError(
            f"A {type(source).__name__} is no walking policy: that needs `interface`, `digest` and `start`."
        )
    path = policy_path(source)
    if path.suffix.lower() in (".pt", ".pth", ".jit", ".pkl"):
        raise RecoError(f"{path}: opening such a file can run code in it. Export the policy to ONNX.")
    return OnnxPolicy(path) if path.suffix.lower() == ".onnx" else Policy.load(path)
