"""Executes notebooks with papermill, several at a time if asked, and leaves no kernel behind."""

import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError

from reco.errors import RecoError


class Execution(NamedTuple):
    notebook: Path
    executed: Path
    parameters: dict[str, Any]


class Kernels:
    """`environment` is added to each kernel's."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment, self._stopping = environment, False
        self._started: list[Any] = []

    def execute(self, chains: Sequence[Sequence[Execution]], lanes: int) -> None:
        """Each chain's notebooks in turn, and `lanes` chains at a time. The first failure stops all."""
        with ThreadPoolExecutor(lanes) as threads:
            running = [threads.submit(self._chain, chain) for chain in chains]
            try:
                for chain in as_completed(running):
                    chain.result()
            except BaseException:
                self._stopping = True
                while not all(chain.done() for chain in running):  # a kernel may be just starting
                    for kernel in self._started:
                        if process := getattr(kernel.provisioner, "process", None):
                            process.kill()
                    time.sleep(0.1)
                raise

    def _chain(self, chain: Sequence[Execution]) -> None:
        for execution in chain:
            if not self._stopping:
                name, started = execution.notebook.stem, time.perf_counter()
                sys.stderr.write(f"Running {name}\n")
                self._execute(*execution)
                sys.stderr.write(f"Finished {name} in {time.perf_counter() - started:.0f} s\n")

    def _execute(self, notebook: Path, executed: Path, parameters: dict[str, Any]) -> None:
        with tempfile.TemporaryDirectory() as sockets:
            # With no kernel folders, "python3" is this interpreter, whatever kernels the user has installed.
            kernel: Any = AsyncKernelManager(
                kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[])
            )
            kernel.kernel_spec.env.update(self._environment)
            if sys.platform != "win32":
                kernel.transport, kernel.ip = "ipc", f"{sockets}/kernel"
            self._started.append(kernel)
            try:
                papermill.execute_notebook(
                    notebook,
                    executed,
                    parameters,
                    progress_bar=False,
                    stderr_file=sys.stderr,
                    request_save_on_cell_execute=False,
                    km=kernel,
                    store_widget_state=False,  # megabytes of script, for views that need a live kernel
                )
            except papermill.PapermillExecutionError as error:
                cause = (
                    error.evalue
                    if error.ename == "RecoError"
                    else f"{error.ename}: {error.evalue} (see {executed})"
                )
                raise RecoError(f"{notebook.stem}: {cause}") from error
            except DeadKernelError as error:
                raise RecoError(
                    f"{notebook.stem}: its kernel was killed, perhaps for lack of memory. "
                    "Repeat the command to resume."
                ) from error
            finally:
                if kernel.has_kernel:
                    run_sync(kernel.shutdown_kernel)(now=True)
