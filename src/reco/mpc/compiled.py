"""Runs the MPC's update as generated C, compiled once and cached."""

import os
import platform
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import casadi as ca
from filelock import FileLock

from reco.mpc.sqp import update_function
from reco.storage import atomic_path, cache_dir, digest, source_digest

_SOURCES = (
    "mpc/kinematics.py",
    "mpc/problem.py",
    "mpc/sqp.py",
    "mpc/weights.py",
    "identification/model.py",
    "policy/commands.py",
    *(f"robot/{name}.py" for name in ("description", "go2", "x5")),
)
_FLAGS = ("-O2", "-fno-math-errno", "-shared", "-fPIC")


def _compile(function: ca.Function, compiler: list[str], library: Path) -> None:
    generator = ca.CodeGenerator("update.c")
    generator.add(function)
    with tempfile.TemporaryDirectory() as folder, atomic_path(library) as scratch:
        source = Path(folder) / "update.c"
        source.write_text(generator.dump(), "utf-8")
        subprocess.run([*compiler, *_FLAGS, source, "-o", scratch, "-lm"], check=True, capture_output=True)


def _is_whole(library: Path) -> bool:
    """Loading a library that was cut short can crash the process, so it is checked first."""
    try:
        return library.with_suffix(".digest").read_bytes() == digest(library.read_bytes()).encode()
    except FileNotFoundError:
        return False


@cache
def load_update(iterations: int) -> ca.Function:
    """The compiled update; or, if there is no working C compiler, the same function interpreted."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    key = digest(source_digest(*_SOURCES), repr((iterations, _FLAGS, ca.__version__, platform.platform())))
    library = cache_dir("compiled") / f"update-{key}.so"
    with FileLock(library.with_suffix(".lock")):
        if not _is_whole(library):
            print("Compiling the MPC, once: about 10 s.", file=sys.stderr)
            function = update_function(iterations)
            try:
                _compile(function, compiler, library)
            except (OSError, subprocess.CalledProcessError) as error:
                print(
                    f"The C compiler `{shlex.join(compiler)}` is missing or failed ({type(error).__name__}), "
                    "so the MPC runs interpreted, over 10 times slower. Install one, or name it in CC.",
                    file=sys.stderr,
                )
                return function
            library.with_suffix(".digest").write_text(digest(library.read_bytes()), "ascii")
    return ca.external("update", str(library))
