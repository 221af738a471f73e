"""The folder in which all of a user's processes keep compiled kernels. Trouble with it only costs time."""

from __future__ import annotations

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_DIGEST_SIZE = hashlib.sha256().digest_size
_MOST_FILES, _MOST_WISHES = 20_000, 200
_WISHES = "wishes"


class KernelFolder:
    def __init__(self) -> None:
        self._path, self._seen = _private_folder(), 0

    def stored(self, name: str) -> bytes | None:
        """A file that is damaged counts as missing: loading it could crash the process."""
        if self._path:
            with suppress(OSError), open(f"{self._path}/{name}", "rb") as file:
                digest, content = file.read(_DIGEST_SIZE), file.read()
                if hashlib.sha256(content).digest() == digest:
                    return content
        return None

    def store(self, name: str, content: bytes) -> None:
        if self._path:
            with suppress(OSError):
                with tempfile.NamedTemporaryFile(dir=self._path, delete=False) as file:
                    file.write(hashlib.sha256(content).digest() + content)
                os.replace(file.name, self._path / name)
                if name.endswith("00"):  # One time in 256.
                    for path in _by_age(self._path)[:-_MOST_FILES]:
                        os.unlink(path)

    @contextmanager
    def claim(self, name: str) -> Iterator[bool]:
        """Whether no other process is making that file. Executors meet the same kernel at the same moment."""
        with ExitStack() as stack:
            ours = True
            try:
                if self._path:
                    path = self._path / f"{name}.lock"
                    fcntl.flock(stack.enter_context(path.open("wb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                    stack.callback(path.unlink, missing_ok=True)
            except OSError as error:
                ours = not isinstance(error, BlockingIOError)
            yield ours

    def wish_for(self, name: str, ir: str) -> None:
        if len(self._wishes()) < _MOST_WISHES:
            self.store(f"{_WISHES}/{name}", ir.encode())

    def has_new_wishes(self) -> bool:
        with suppress(OSError):
            seen, self._seen = self._seen, os.stat(f"{self._path}/{_WISHES}").st_mtime_ns
            return seen != self._seen and bool(self._wishes())
        return False

    def take_wish(self) -> str | None:
        """The IR of the latest, which is the likeliest to run again."""
        while self._path and self._wishes():
            with suppress(FileNotFoundError, IndexError):  # Another application's helper was quicker.
                path = _by_age(self._path / _WISHES)[-1]
                ir = self.stored(f"{_WISHES}/{path.name}")
                os.unlink(path)
                if ir:
                    return ir.decode()
        return None

    def _wishes(self) -> list[str]:
        with suppress(OSError):
            return os.listdir(f"{self._path}/{_WISHES}") if self._path else []
        return []


def _by_age(folder: Path) -> list[os.DirEntry[str]]:
    return sorted((entry for entry in os.scandir(folder) if entry.is_file()), key=lambda entry: entry.stat().st_mtime)


def _private_folder() -> Path | None:
    """Its files are run, so it is used only if no one else can write to it."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sqlrdd", "kernels")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (status := folder.stat()).st_uid != os.geteuid() or status.st_mode & 0o022:
            return None
    except OSError, RuntimeError:
        return None
    with suppress(OSError):
        (folder / _WISHES).mkdir(mode=0o700)
    return folder
