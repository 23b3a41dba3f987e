"""Where jobs run: in this process, in local workers, or on a cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import loky
import psutil
from threadpoolctl import threadpool_limits

from reco import cluster
from reco.arrays import ONE_THREAD
from reco.errors import RecoError

Submit = Callable[..., Future[Any]]


def _leave_with(parent: int) -> None:
    """A worker whose parent was killed would otherwise stay."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def process_pool(workers: int, environment: dict[str, str]) -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(workers, initializer=_leave_with, initargs=(os.getpid(),), env=environment)


@contextmanager
def executor(workers: int, fresh: bool = False) -> Iterator[Submit]:
    """Yields `submit(function, *arguments)`. Leaving abandons whatever has not finished.

    One worker is this process, which saves starting another, unless a `fresh` one is asked for.
    """
    if address := os.environ.get(cluster.SCHEDULER_VARIABLE):
        with cluster.connect(address) as client:
            remote = client.get_executor(pure=False)
            yield lambda *call: remote.submit(*cluster.task(*call))
    elif workers == 1 and not fresh:
        thread = ThreadPoolExecutor(1)
        try:
            with threadpool_limits(1):
                yield thread.submit
        finally:
            thread.shutdown(wait=False, cancel_futures=True)
    else:
        pool = process_pool(workers, ONE_THREAD)
        try:
            yield pool.submit
        except BrokenExecutor as error:
            raise RecoError(
                "A worker was killed, perhaps for lack of memory. Repeat the command to resume, "
                "with fewer workers if it happens again."
            ) from error
        finally:
            pool.shutdown(kill_workers=True)
