"""Running notebooks with papermill. One kernel serves a study's notebooks, so libraries load once."""

import io
import logging
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import nbformat
import papermill
import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError
from papermill.execute import ERROR_MARKER_TAG

from corpuslab.errors import CorpusError
from corpuslab.study.plan import Step

# Allocators keep the memory that a large corpus took, and only the end of the process gives it back.
KERNEL_BYTES = 1_000_000_000  # a kernel that holds more when its notebook is done is replaced
GUIDE = "guide"  # the tag of a cell that leads from notebook to notebook, and has no place in a report
# Run before each notebook, which then sees nothing that an earlier one defined.
FRESH_START = """
import os
os.chdir({project!r})
os.environ["CORPUSLAB_FIGURES"] = {figures!r}
get_ipython().reset(new_session=True)
"""
NO_NETWORK = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise PermissionError("corpuslab verify uses no network")
sys.addaudithook(refuse)
"""


class _Bars(io.StringIO):
    """Passes a notebook's progress bars on to the terminal."""

    def write(self, text: str) -> int:
        if text.startswith("\r") and sys.stderr.isatty():
            sys.stderr.write("\r\x1b[K  " + text.rpartition("\r")[2].strip())
        return len(text)


@contextmanager
def notebook_runner(project: Path, offline: bool = False) -> Iterator[Callable[[Step, Path, Path], Any]]:
    """Gives `run(step, executed_path, figures_folder)`, which returns the executed notebook."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    logging.getLogger("papermill.translators").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        manager = stack.enter_context(running_kernel(project))

        def run(step: Step, executed: Path, figures: Path) -> Any:
            nonlocal manager
            if _memory(manager) > KERNEL_BYTES:
                # Not a restart: papermill leaves its clients open, and they would take the new one's replies.
                stack.close()
                manager = stack.enter_context(running_kernel(project))
            code = FRESH_START.format(project=str(project), figures=str(figures))
            run_sync(_prepare)(manager, (NO_NETWORK if offline else "") + code)
            return _execute(manager, step, executed)

        yield run


def _memory(manager: Any) -> int:
    return psutil.Process(manager.provisioner.pid).memory_info().rss


@contextmanager
def running_kernel(folder: Path) -> Iterator[AsyncKernelManager]:
    # With no folders to search, the kernel is this very Python, whatever else Jupyter has installed.
    manager = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    with tempfile.TemporaryDirectory() as private:
        if os.name == "posix":  # sockets in a private folder: no port is opened
            manager.transport, manager.ip = "ipc", str(Path(private, "k"))
        run_sync(manager.start_kernel)(
            cwd=str(folder),
            extra_arguments=["--HistoryManager.hist_file=:memory:"],
            env=os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            yield manager
        finally:
            run_sync(manager.shutdown_kernel)(now=True)


async def _prepare(manager: AsyncKernelManager, code: str) -> None:
    client = manager.client()
    client.start_channels()
    try:
        await client.wait_for_ready(timeout=120)
        await client.execute(code, silent=True, reply=True, timeout=120)
    finally:
        client.stop_channels()


def _execute(manager: AsyncKernelManager, step: Step, executed: Path) -> Any:
    executed.parent.mkdir(parents=True, exist_ok=True)
    name = step.notebook.name + (f" ({step.variant})" if step.variant else "")
    notebook = nbformat.read(step.notebook, 4)
    notebook.cells = [cell for cell in notebook.cells if GUIDE not in cell.metadata.get("tags", [])]
    try:
        notebook = papermill.execute_notebook(
            notebook,
            str(executed).replace("{", "{{").replace("}", "}}"),  # papermill fills in braces
            step.given,
            kernel_name="python3",
            progress_bar=False,
            request_save_on_cell_execute=False,
            stderr_file=_Bars(),
            km=manager,
        )
    except papermill.PapermillExecutionError as error:
        cause = re.sub(r"\x1b\[[\d;]*m", "", error.evalue).strip().partition("\n")[0][:600]
        if error.ename not in ("CorpusError", "Damaged", "TooLittleText"):
            cause = f"{error.ename}: {cause}\nThe whole error is in {executed}"
        if error.ename != "TooLittleText":
            raise CorpusError(f"{name} stopped: {cause}") from None
        notebook = _ended_early(nbformat.read(executed, 4), cause)
    except DeadKernelError:
        raise CorpusError(
            f"{name} stopped: Python died, most likely for lack of memory. What was stored is safe."
        ) from None
    for cell in notebook.cells:  # the bars were for the terminal
        if "outputs" in cell:
            cell.outputs = [one for one in cell.outputs if not _is_bar(one)]
    nbformat.write(notebook, executed)
    return notebook


def _is_bar(output: Any) -> bool:
    return output.get("name") == "stderr" and output.text.strip("\n")[:1] in ("\r", "")


def _ended_early(notebook: Any, reason: str) -> Any:
    """An analysis that has too little text says so as its last word, and the study goes on."""
    cells = [one for one in notebook.cells if ERROR_MARKER_TAG not in one.metadata.get("tags", [])]
    last = next(number for number, cell in enumerate(cells) if cell.metadata.papermill.get("exception"))
    cells[last].outputs[-1] = nbformat.v4.new_output("stream", name="stdout", text=f"{reason}\n")
    notebook.cells = cells[: last + 1]
    return notebook
