"""How the robot is wired to this computer. With no `interface`, a session runs on the simulated twin."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from reco.errors import RecoError, require_choice, require_count, require_number, require_numbers


@dataclass(frozen=True)
class Rig:
    """docs/sessions.md explains each setting."""

    interface: str | None = None
    domain: int = 0
    can: str = "can0"
    gripper_open_readout: float | None = None
    gripper_width: float | None = None
    mocap_topic: str = "/vrpn_mocap/go2/pose"
    mocap_up: str = "z"
    mocap_delay: float = 0.01
    marker_pos: tuple[float, ...] = (0.0, 0.0, 0.0)
    marker_rpy_deg: tuple[float, ...] = (0.0, 0.0, 0.0)
    level_floor: bool = True

    def __post_init__(self) -> None:
        for name in ("can", "mocap_topic", *(() if self.is_twin else ("interface",))):
            if not (isinstance(value := getattr(self, name), str) and value.strip("/ ")):
                raise RecoError(f"{name} is {value!r}, but must be a name.")
        require_count("domain", self.domain)
        require_choice("mocap_up", self.mocap_up, ("z", "y"))
        if not 0 <= require_number("mocap_delay", self.mocap_delay) <= 0.2:
            raise RecoError(f"mocap_delay is {self.mocap_delay}, but must be from 0 to 0.2 s.")
        for name in ("marker_pos", "marker_rpy_deg"):
            object.__setattr__(self, name, tuple(require_numbers(name, getattr(self, name), 3).tolist()))
        for name in ("gripper_open_readout", "gripper_width"):
            if getattr(self, name) is not None:
                require_number(name, getattr(self, name))
        if not isinstance(self.level_floor, bool):
            raise RecoError(f"level_floor is {self.level_floor!r}, but must be true or false.")

    @property
    def is_twin(self) -> bool:
        return self.interface is None

    @classmethod
    def of(cls, settings: "Rig | Mapping[str, Any] | None") -> "Rig":
        if isinstance(settings, Rig):
            return settings
        if not isinstance(settings, Mapping | None):
            raise RecoError(f'rig is {settings!r}, but must be settings, such as {{"interface": "eth0"}}.')
        for name in settings or {}:
            require_choice("A setting of the rig", name, [field.name for field in fields(cls)])
        return cls(**settings or {})
