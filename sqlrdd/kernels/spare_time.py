"""Optimises kernels on cores that would be idle, as while a query is planned or its user thinks.

Any process may leave a wish in the kernels' folder. The driver starts one helper to fulfil them, and wakes it through
its standard input. Nothing ever waits for the helper, so it may be starved or killed.
"""

from __future__ import annotations

import ctypes
import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from sqlrdd.kernels.folder import KernelFolder
from sqlrdd.kernels.machine import Compiler

_IDLE_SECONDS = 30  # Then it gives its memory back.
_PR_SET_PDEATHSIG = 1


class Helper:
    def __init__(self) -> None:
        self._folder, self._lock = KernelFolder(), threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def wake(self) -> None:
        if self._folder.has_new_wishes():
            with self._lock, suppress(OSError):
                if not self._process or self._process.poll() is not None:
                    self._start()
                elif self._process.stdin:
                    self._process.stdin.write(b"!")

    def stop(self) -> None:
        if process := self._process:
            process.kill()
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=0.1)

    def _start(self) -> None:
        self.stop()
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            process_group=0,  # Ctrl-C is for the driver alone.
        )
        assert process.stdin
        os.set_blocking(process.stdin.fileno(), False)
        os.setpriority(os.PRIO_PROCESS, process.pid, 19)
        os.sched_setscheduler(process.pid, os.SCHED_IDLE, os.sched_param(0))


def main() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    compiler, folder = Compiler(), KernelFolder()
    while True:
        while ir := folder.take_wish():
            if not folder.stored(name := compiler.name(ir, optimised=True)):
                folder.store(name, compiler.object_code(ir, optimised=True))
        if not select.select([0], [], [], _IDLE_SECONDS)[0] or not os.read(0, 1 << 16):
            return


if __name__ == "__main__":
    main()
