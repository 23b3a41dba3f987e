"""What `reco-plus` adds to the paper's method (docs/beyond.md). With the defaults, it adds nothing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    route: bool = False  # plan the whole reference before moving
    steadying: bool = False  # these three are the tool servo's
    feed_forward: bool = False
    weighing: bool = False
    ceiling: float = 1.3  # m above the ground, beyond which a target only says to stretch upwards


PLUS_OPTIONS = Options(route=True, steadying=True, feed_forward=True, weighing=True, ceiling=1.36)
