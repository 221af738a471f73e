"""An application's two private folders: one in shared memory, one on disk."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress

_PREFIX = "sqlrdd-app-"
_SHARED_MEMORY = "/dev/shm"
_LARGE_TEMPORARY_FILES = "/var/tmp"
_LOCKED_MARK = "owned"


class Scratch:
    """The driver holds a lock on each folder, which tells other applications that it is alive."""

    def __init__(self, local_dir: str) -> None:
        on_disk = os.path.abspath(local_dir or _temporary_folder())
        os.makedirs(on_disk, exist_ok=True)
        self._locks: list[int] = []
        self.disk = self._claim_folder_in(on_disk)
        self.memory = self._claim_folder_in(_SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else on_disk)

    def free_shared_memory(self) -> int:
        return shutil.disk_usage(self.memory).free

    def free_disk(self) -> int:
        return shutil.disk_usage(self.disk).free

    def remove(self) -> None:
        for folder in (self.memory, self.disk):
            shutil.rmtree(folder, ignore_errors=True)
        while self._locks:
            os.close(self._locks.pop())

    def sweep_dead_applications(self) -> None:
        """Delete the folders of drivers that were killed with no launcher to clean up after them."""
        for parent in {os.path.dirname(self.memory), os.path.dirname(self.disk)}:
            for name in os.listdir(parent):
                if name.startswith(_PREFIX):
                    with suppress(OSError):
                        _remove_if_abandoned(os.path.join(parent, name))

    def _claim_folder_in(self, parent: str) -> str:
        folder = tempfile.mkdtemp(prefix=_PREFIX, dir=parent)
        self._locks.append(os.open(folder, os.O_RDONLY))
        fcntl.flock(self._locks[-1], fcntl.LOCK_EX)
        os.mkdir(os.path.join(folder, _LOCKED_MARK))  # Until now, a free lock did not mean a dead owner.
        return folder


def _temporary_folder() -> str:
    """Many systems keep /tmp in memory, where spilling would free none."""
    folder = tempfile.gettempdir()
    with suppress(OSError), open("/proc/self/mounts", "rb") as mounts:
        if folder == "/tmp" and b" /tmp tmpfs " in mounts.read() and os.access(_LARGE_TEMPORARY_FILES, os.W_OK):
            return _LARGE_TEMPORARY_FILES
    return folder


def _remove_if_abandoned(folder: str) -> None:
    if os.lstat(folder).st_uid != os.getuid() or not os.path.isdir(os.path.join(folder, _LOCKED_MARK)):
        return
    lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(folder)
    finally:
        os.close(lock)
