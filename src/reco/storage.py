"""Where shipped data and caches live, and how files are written without ever being half there."""

import errno
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

from reco.errors import RecoError

PACKAGE_DIR = Path(__file__).parent
IS_CHECKOUT = (PACKAGE_DIR.parents[1] / "pyproject.toml").is_file()
ROOT = PACKAGE_DIR.parents[1] if IS_CHECKOUT else PACKAGE_DIR / "bundled"
POLICY_DIR = ROOT / "data" / "policies"


def cache_dir(kind: str) -> Path:
    """A folder of the cache, which `RECO_CACHE` moves. Deleting it loses only time."""
    folder = Path(os.environ.get("RECO_CACHE") or platformdirs.user_cache_dir("reco")).absolute() / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise RecoError(
                f"{path}: the disk is full. Make room, then repeat the command to resume."
            ) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


@cache
def package_versions() -> dict[str, str]:
    return {name: version(name) for name in ("reco", "mujoco", "casadi", "numba", "numpy", "scipy", "pandas")}


@cache
def source_digest(*parts: str) -> str:
    """A hash of the source of modules or folders, such as "mpc". A folder's own folders do not count."""
    files = (
        file for part in parts for file in (PACKAGE_DIR / part, *sorted((PACKAGE_DIR / part).glob("*.py")))
    )
    return digest(*(file.read_text("utf-8") for file in files if file.is_file()))


def digest(*contents: str | bytes) -> str:
    hashed = hashlib.sha256()
    for content in contents:
        hashed.update(hashlib.sha256(content.encode() if isinstance(content, str) else content).digest())
    return hashed.hexdigest()[:16]
