"""Wall time, CPU time and peak memory of this process and all that it starts."""

import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil


class Meter:
    """`with Meter() as used:` gives `used.seconds`, `used.cpu` and `used.gigabytes`.

    Memory is what the processes own, summed and sampled five times a second. Mapped files are not counted:
    the system takes those pages back when it needs them.
    """

    def __enter__(self):
        self.gigabytes, self._cpu = 0, {}
        self._sample()
        self._cpu_before, self._done = sum(self._cpu.values()), threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        self._started = time.perf_counter()
        return self

    def __exit__(self, *_):
        self.seconds = time.perf_counter() - self._started
        self._done.set()
        self._watcher.join()
        self._sample()
        self.cpu = sum(self._cpu.values()) - self._cpu_before

    def _watch(self):
        while not self._done.wait(0.2):
            self._sample()

    def _sample(self):
        owned = 0
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
            with suppress(psutil.Error):
                memory = process.memory_info()
                owned += memory.rss - getattr(memory, "shared", 0)
                self._cpu[process.pid] = sum(process.cpu_times()[:2])
        self.gigabytes = max(self.gigabytes, owned / 1e9)


def run_command(folder, *arguments, env=None):
    """What a `corpuslab` command uses."""
    with Meter() as used:
        command = [sys.executable, "-m", "corpuslab", *arguments]
        subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr, env=env)
    return used
