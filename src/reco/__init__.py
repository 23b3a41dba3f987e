"""Legged manipulation with a predictable walking policy and policy-aware MPC.

Each command of `reco` is a function here, with the same name and meaning.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reco.errors import RecoError

if TYPE_CHECKING:
    from reco.commands.contact import contact
    from reco.commands.figures import figures
    from reco.commands.identify import identify
    from reco.commands.reproduce import reproduce
    from reco.commands.track import track
    from reco.commands.train import train
    from reco.references.build import Motion

__all__ = ["Motion", "RecoError", "contact", "figures", "identify", "reproduce", "track", "train"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `reco --help` does not wait for MuJoCo and SciPy.
    if name in __all__:
        return getattr(
            import_module("reco.references.build" if name == "Motion" else f"reco.commands.{name}"), name
        )
    raise AttributeError(f"module 'reco' has no attribute {name!r}")
