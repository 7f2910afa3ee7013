"""Runs one notebook through papermill, and says truthfully how it ended."""

import json
import logging
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, papermill_engines
from papermill.exceptions import PapermillExecutionError

from edsf_lib.io.files import write_atomically
from edsf_lib.io.notebooks import read_notebook, write_notebook
from edsf_lib.io.records import record_in

LONGEST_SOCKET_FOLDER = 60  # bytes; a socket's whole path may have about 100

# The Outcome names the cause of a failure; papermill's log would only repeat it.
_SILENT = logging.getLogger("papermill")
_SILENT.setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Outcome:
    status: str  # "ok", "failed" or "timeout"
    cause: str
    seconds: float
    metrics: dict[str, float]


def _strip(notebook: Any) -> None:
    """Remove what changes from run to run without the results changing."""
    notebook.metadata = {name: notebook.metadata[name] for name in ("kernelspec",) if name in notebook.metadata}
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    for number, cell in enumerate(notebook.cells):
        if "id" in cell:
            cell.id = f"cell-{number}"
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}


class _Engine(Engine):
    """Leaves the kernel to the caller's `drive`, which papermill's own engine does not allow."""

    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, drive: Callable, **_: Any) -> None:
        drive(nb_man)


papermill_engines.register("edsf", _Engine)


def _kill(kernel: Any) -> None:
    while not (process := kernel.provisioner and kernel.provisioner.process):  # it may still be starting
        time.sleep(0.05)
    process.kill()


def _drive(manager: Any, target: Path, timeout: float | None, environment: Mapping[str, str]) -> None:
    def save(**_: Any) -> None:
        write_atomically(target, json.dumps(manager.nb))

    is_too_long = os.name == "posix" and len(os.fsencode(tempfile.gettempdir())) > LONGEST_SOCKET_FOLDER
    with tempfile.TemporaryDirectory(prefix="edsf", dir="/tmp" if is_too_long else None) as sockets:
        # With no kernel folders, "python3" is this interpreter. IPC has no ports to collide on.
        kernel = AsyncKernelManager(
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=os.path.join(sockets, "connection.json"),
            **({"transport": "ipc", "ip": os.path.join(sockets, "kernel")} if os.name == "posix" else {}),
        )
        client = PapermillNotebookClient(manager, km=kernel, shutdown_kernel="immediate", on_cell_executed=save)
        client.log = _SILENT
        # Without capture, progress written to the real stderr reaches the terminal.
        client.extra_arguments = ["--IPKernelApp.capture_fd_output=False", "--HistoryManager.enabled=False"]
        timer = threading.Timer(timeout or threading.TIMEOUT_MAX, _kill, [kernel])
        timer.daemon = True
        timer.start()
        try:
            client.execute(
                cleanup_kc=True,
                env={**os.environ, **environment},
                stdout=subprocess.DEVNULL,
            )
        finally:
            timer.cancel()
            save()


def run_notebook(
    source: Path,
    parameters: Mapping[str, Any],
    target: Path,
    timeout: float | None = None,
    environment: Mapping[str, str] | None = None,
) -> Outcome:
    """Execute `source` with checked parameters into `target`, which keeps partial output on failure.

    Files that the notebook makes go beside `target`.
    """
    if target.resolve() == source.resolve():
        raise ValueError(f"the run would replace its own source, {source}; choose another output folder")
    notebook = nbformat.reads(json.dumps(read_notebook(source)), as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # the source holds published output, which must not pass for this run's
            cell.outputs, cell.execution_count = [], None
    environment = {**(environment or {}), "EDSF_OUT": str(target.parent.resolve()), "EDSF_SOURCE": str(source)}
    start, cause = time.monotonic(), ""
    try:
        notebook = papermill.execute_notebook(
            notebook, None, dict(parameters), "edsf", kernel_name="python3", language="python", progress_bar=False,
            drive=partial(_drive, target=target, timeout=timeout, environment=environment),
        )  # fmt: skip
    except PapermillExecutionError as error:
        cause = f"{error.ename}: {error.evalue}"
    except RuntimeError as error:  # nbclient's DeadKernelError is one
        if timeout and time.monotonic() - start >= timeout:
            return Outcome("timeout", f"timed out after {timeout:g} s", time.monotonic() - start, {})
        cause = f"the kernel died: it was killed, crashed or ran out of memory ({error})"
    seconds = time.monotonic() - start
    if cause or (record := record_in(notebook)) is None:
        return Outcome("failed", cause or "the notebook stopped before writing its final record", seconds, {})
    _strip(notebook)
    write_notebook(notebook, target)
    return Outcome("ok", "", seconds, record["metrics"])
