"""Joins a DDS domain: the robot's, on a named interface, or the twin's, on loopback alone."""

import re
import socket
from importlib.metadata import version
from typing import Any
from xml.sax.saxutils import quoteattr

import psutil
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from reco.errors import RecoError
from reco.robot.hardware.rig import Rig

ROBOT_VERSION = "0.10.2"
_LOOPBACK = (
    '<General><Interfaces><NetworkInterface address="127.0.0.1" multicast="false"/></Interfaces>'
    "<AllowMulticast>false</AllowMulticast></General>"
    "<Discovery><ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>9</MaxAutoParticipantIndex>"
    '<Peers><Peer Address="127.0.0.1"/></Peers></Discovery>'
)


def loaded_versions() -> set[str]:
    """Of Cyclone's Python package and of the C library that it loaded, which is the one that talks."""
    libraries = " ".join(region.path for region in psutil.Process().memory_maps())
    return {version("cyclonedds"), *re.findall(r"libddsc[^ /]*\.so\.([\d.]+)", libraries)}


def configuration(rig: Rig) -> str:
    """Cyclone's XML for `rig`. It is refused before anything is sent, if joining could do harm."""
    if rig.interface is None:
        if rig.domain == 0:
            raise RecoError("The twin never uses DDS domain 0, which is the robot's.")
        return f'<CycloneDDS><Domain Id="any">{_LOOPBACK}</Domain></CycloneDDS>'
    if (loaded := loaded_versions()) != {ROBOT_VERSION}:
        raise RecoError(
            f"Cyclone DDS {' and '.join(sorted(loaded))} is loaded, but the Go2 runs {ROBOT_VERSION}, which "
            "other versions can crash merely by listening. Run `make setup-robot`."
        )
    if rig.interface not in (names := [name for _, name in socket.if_nameindex()]):
        raise RecoError(f"There is no network interface {rig.interface!r}. There are: {', '.join(names)}.")
    general = f"<General><Interfaces><NetworkInterface name={quoteattr(rig.interface)}/></Interfaces></General>"
    return f'<CycloneDDS><Domain Id="any">{general}</Domain></CycloneDDS>'


class Network:
    """Readers keep only the newest sample unless told otherwise, so a slow process never sees old state."""

    def __init__(self, rig: Rig) -> None:
        self._domain = Domain(rig.domain, configuration(rig))
        self._participant = DomainParticipant(rig.domain)

    def reader(self, topic: str, kind: Any, depth: int = 1) -> DataReader:
        qos = Qos(Policy.Reliability.BestEffort, Policy.History.KeepLast(depth))
        return DataReader(self._participant, Topic(self._participant, topic, kind), qos)

    def writer(self, topic: str, kind: Any, best_effort: bool = False) -> DataWriter:
        qos = Qos(Policy.Reliability.BestEffort) if best_effort else None
        return DataWriter(self._participant, Topic(self._participant, topic, kind), qos)


def take(reader: DataReader, count: int = 1) -> list[Any]:
    """What has arrived, without the empty samples by which DDS says that a writer left."""
    return [sample for sample in reader.take(count) if sample.sample_info.valid_data]


def ros_topic(name: str) -> str:
    return f"rt/{name.strip('/')}"
