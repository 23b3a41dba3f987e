"""An existing dask.distributed cluster, which shares no files with this machine (docs/cluster.md)."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from reco.errors import RecoError, require_extra
from reco.storage import PACKAGE_DIR, package_versions, source_digest

SCHEDULER_VARIABLE = "RECO_SCHEDULER"
_ONE_AT_A_TIME = threading.Lock()


@cache
def installation() -> dict[str, str]:
    """What a worker must share with its client for a result to be the same."""
    folders = sorted({file.parent.relative_to(PACKAGE_DIR).as_posix() for file in PACKAGE_DIR.rglob("*.py")})
    return {"reco's source": source_digest(*folders), **package_versions()}


def task(function: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
    """What to submit for `function(*arguments)`.

    It goes as plain bytes: dask would send arrays unaligned, and NumPy then sums in another order.
    """
    return _on_worker, installation(), cloudpickle.dumps((function, arguments))


def _on_worker(expected: dict[str, str], call: bytes) -> Any:
    if differing := [name for name, version in installation().items() if expected[name] != version]:
        raise RecoError(
            f"A worker differs from this machine in: {', '.join(differing)}. "
            "Install the same commit there, with requirements.lock, and restart it."
        )
    function, arguments = cloudpickle.loads(call)
    # Jobs keep scratch arrays in their process, so a worker with several threads must not overlap them.
    with _ONE_AT_A_TIME, threadpool_limits(1, "blas"):
        return function(*arguments)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`. Leaving cancels its tasks and leaves the cluster running."""
    distributed = require_extra("distributed", "cluster", "A scheduler")
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RecoError(f"No dask scheduler answers at {address!r}: {error}") from error
    with client:
        if not client.nthreads():
            print(f"Waiting for workers to join {address}.", file=sys.stderr)
        try:
            yield client
        except distributed.KilledWorker as error:
            raise RecoError(
                f"A task killed every worker that ran it. Do they have 2 GB each? ({error})"
            ) from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise RecoError(f"The scheduler at {address} went away. Repeat the command to resume.") from error
