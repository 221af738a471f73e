"""Turns LLVM IR into callable machine code, compiling each text once per host.

Unoptimised code takes a few milliseconds to make and optimised code ten times that, so there are both.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ENTRY = "KERNEL_ENTRY"
"""What the IR calls its one exported function."""

_DIGEST_SIZE = hashlib.sha256().digest_size
_MOST_FILES = 20_000


class Machine:
    """Its code stays loaded for as long as it lives."""

    def __init__(self) -> None:
        import llvmlite.binding as llvm  # Not at the top: a statement that needs no kernel need not load LLVM.

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self._llvm = llvm
        self._cpu = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
        self._targets = {False: self._new_target(0), True: self._new_target(2)}
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), self._new_target(0))
        self._host = f"{llvm.llvm_version_info} {llvm.get_process_triple()} {self._cpu}"
        self._addresses: dict[str, int] = {}
        self._folder = _private_cache_folder()

    def quick(self, ir: str) -> tuple[int, bool]:
        """The address of code for `ir` as soon as can be, and whether it is optimised."""
        if address := self._find(ir, optimised=True):
            return address, True
        return self._find(ir, optimised=False) or self._compile(ir, optimised=False), False

    def optimised(self, ir: str) -> int | None:
        """The address of fast code for `ir`; None while another process is compiling it."""
        with self._claim(ir) as ours:
            return self._find(ir, optimised=True) or (self._compile(ir, optimised=True) if ours else None)

    def _new_target(self, level: int) -> Any:
        return self._llvm.Target.from_default_triple().create_target_machine(**self._cpu, opt=level, jit=True)

    def _name(self, ir: str, optimised: bool) -> str:
        return ("fast_" if optimised else "quick_") + hashlib.sha256((self._host + ir).encode()).hexdigest()[:40]

    def _find(self, ir: str, optimised: bool) -> int | None:
        name = self._name(ir, optimised)
        if name not in self._addresses and (object_code := self._stored(name)):
            self._load(name, object_code)
        return self._addresses.get(name)

    def _compile(self, ir: str, optimised: bool) -> int:
        llvm, target, name = self._llvm, self._targets[optimised], self._name(ir, optimised)
        module = llvm.parse_assembly(ir.replace(ENTRY, name), llvm.create_context())  # A context only ever grows.
        module.triple, module.data_layout = target.triple, str(target.target_data)
        module.verify()
        if optimised:
            tuning = llvm.create_pipeline_tuning_options(speed_level=2)
            tuning.loop_unrolling = tuning.loop_interleaving = False  # They cost more to compile than they save.
            passes = llvm.create_pass_builder(target, tuning)
            (pipeline := passes.getModulePassManager()).run(module, passes)
            llvm.newpassmanagers.NewPassManager._dispose(pipeline)  # Its `close` reaches another, which frees nothing.
            pipeline.detach()
        self._store(name, object_code := target.emit_object(module))
        return self._load(name, object_code)

    @contextlib.contextmanager
    def _claim(self, ir: str) -> Iterator[bool]:
        """Whether no other process is optimising `ir`. Executors meet the same kernel at the same moment."""
        with contextlib.ExitStack() as stack:
            ours = True
            try:
                if self._folder:
                    path = self._folder / f"{self._name(ir, optimised=True)}.lock"
                    fcntl.flock(stack.enter_context(path.open("wb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                    stack.callback(path.unlink, missing_ok=True)
            except OSError as error:
                ours = not isinstance(error, BlockingIOError)
            yield ours

    def _load(self, name: str, object_code: bytes) -> int:
        self._engine.add_object_file(self._llvm.ObjectFileRef.from_data(object_code))
        self._engine.finalize_object()
        self._addresses[name] = self._engine.get_function_address(name)
        return self._addresses[name]

    def _stored(self, name: str) -> bytes | None:
        """A file that is damaged counts as missing: loading it could crash the process."""
        if self._folder:
            with contextlib.suppress(OSError):
                content = (self._folder / name).read_bytes()
                if hashlib.sha256(content[_DIGEST_SIZE:]).digest() == content[:_DIGEST_SIZE]:
                    return content[_DIGEST_SIZE:]
        return None

    def _store(self, name: str, object_code: bytes) -> None:
        if self._folder:
            with contextlib.suppress(OSError):  # A full or read-only disk only costs time.
                with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                    file.write(hashlib.sha256(object_code).digest() + object_code)
                os.replace(file.name, self._folder / name)
                if name.endswith("00"):  # One time in 256.
                    by_age = sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)
                    for path in by_age[:-_MOST_FILES]:
                        path.unlink()


def _private_cache_folder() -> Path | None:
    """Its files are run, so it is used only if no one else can write to it."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sqlrdd", "kernels")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    return folder if status.st_uid == os.geteuid() and not status.st_mode & 0o022 else None
