"""Runs an MPC's update as generated C, compiled once and cached."""

import errno
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import casadi as ca
import numpy as np
from filelock import FileLock

from reco.errors import RecoError
from reco.storage import atomic_path, cache_dir, digest, source_digest

_SOURCES = (
    "mpc/costs.py",
    "mpc/kinematics.py",
    "mpc/sqp.py",
    "robot/description.py",
    "robot/go2.py",
    "robot/x5.py",
)
_FLAGS: tuple[str, ...] = ("-fno-math-errno", "-fno-semantic-interposition", "-shared", "-fPIC")
if platform.machine() == "x86_64":
    # This processor's extra registers, without its fused arithmetic, which would round differently.
    _FLAGS += ("-march=native", "-ffp-contract=off", "-fno-tree-vectorize")


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc")


def compile_library(library: Path, *functions: ca.Function, level: str = "-O2") -> None:
    generator = ca.CodeGenerator("update.c")
    for function in functions:
        generator.add(function)
    with tempfile.TemporaryDirectory() as folder, atomic_path(library) as scratch:
        source = Path(folder) / "update.c"
        source.write_text(generator.dump(), "utf-8")
        subprocess.run(
            [*_compiler(), level, *_FLAGS, source, "-o", scratch, "-lm"], check=True, capture_output=True
        )


def _is_whole(library: Path) -> bool:
    """Loading a library that was cut short can crash the process, so it is checked first."""
    try:
        return library.with_suffix(".digest").read_bytes() == digest(library.read_bytes()).encode()
    except FileNotFoundError:
        return False


@cache
def load_update(
    build: Callable[[int], ca.Function], iterations: int, sources: tuple[str, ...], level: str = "-O2"
) -> ca.Function:
    """`build(iterations)`, which depends on `sources`, compiled; or interpreted, if no C compiler works."""
    machine = platform.platform(), np.show_config("dicts")["SIMD Extensions"]  # several may share a cache
    key = digest(source_digest(*_SOURCES, *sources), repr((iterations, level, _FLAGS, ca.__version__, machine)))
    library = cache_dir("compiled") / f"update-{key}.so"
    with FileLock(library.with_suffix(".lock")):
        if not _is_whole(library):
            damaged = f"{library}: damaged. " if library.exists() else ""
            print(f"{damaged}Compiling an MPC, once: about 10 s.", file=sys.stderr)
            function = build(iterations)
            try:
                compile_library(library, function, level=level)
            except (OSError, subprocess.CalledProcessError) as error:
                if os.strerror(errno.ENOSPC).encode() in getattr(error, "stderr", b""):
                    raise RecoError("The disk is full, so the MPC cannot be compiled. Make room.") from error
                print(
                    f"The C compiler `{shlex.join(_compiler())}` is missing or failed, "
                    "so the MPC runs interpreted, over 10 times slower. Install one, or name it in CC.",
                    file=sys.stderr,
                )
                return function
            library.with_suffix(".digest").write_text(digest(library.read_bytes()), "ascii")
    return ca.external("update", str(library))
