"""Turns LLVM IR into callable machine code, compiling each text once per host.

Unoptimised code takes a few milliseconds to make and optimised code ten times that, so there are both.
"""

from __future__ import annotations

import hashlib
from typing import Any

from sqlrdd.kernels.folder import KernelFolder

ENTRY = "KERNEL_ENTRY"
"""What the IR calls its one exported function."""


class Compiler:
    def __init__(self) -> None:
        import llvmlite.binding as llvm  # Not at the top: a statement that needs no kernel need not load LLVM.

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self.llvm = llvm
        self._cpu = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
        self._targets = {False: self.new_target(0), True: self.new_target(2)}
        self._host = f"{llvm.llvm_version_info} {llvm.get_process_triple()} {self._cpu}"

    def new_target(self, level: int) -> Any:
        return self.llvm.Target.from_default_triple().create_target_machine(**self._cpu, opt=level, jit=True)

    def name(self, ir: str, optimised: bool) -> str:
        """Of the code's file, and of its entry point."""
        return ("fast_" if optimised else "quick_") + hashlib.sha256((self._host + ir).encode()).hexdigest()[:40]

    def object_code(self, ir: str, optimised: bool) -> bytes:
        llvm, target, name = self.llvm, self._targets[optimised], self.name(ir, optimised)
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
        code: bytes = target.emit_object(module)
        return code


class Machine:
    """Its code stays loaded for as long as it lives."""

    def __init__(self) -> None:
        self._compiler, self._folder = Compiler(), KernelFolder()
        llvm = self._compiler.llvm
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), self._compiler.new_target(0))
        self._addresses: dict[str, int] = {}

    def quick(self, ir: str) -> tuple[int, bool]:
        """The address of code for `ir` as soon as can be, and whether it is optimised."""
        if address := self.find(self._compiler.name(ir, optimised=True)):
            return address, True
        return self._made(ir, optimised=False), False

    def optimised(self, ir: str) -> int | None:
        """The address of fast code for `ir`; None while another process is compiling it."""
        with self._folder.claim(self._compiler.name(ir, optimised=True)) as ours:
            return self._made(ir, optimised=True) if ours else None

    def wish_for(self, ir: str) -> str:
        """The name under which fast code may be found later, if a core has had time to spare."""
        if not self.find(name := self._compiler.name(ir, optimised=True)):
            self._folder.wish_for(name, ir)
        return name

    def find(self, name: str) -> int | None:
        if name not in self._addresses and (object_code := self._folder.stored(name)):
            self._load(name, object_code)
        return self._addresses.get(name)

    def _made(self, ir: str, optimised: bool) -> int:
        if not self.find(name := self._compiler.name(ir, optimised)):
            self._folder.store(name, object_code := self._compiler.object_code(ir, optimised))
            self._load(name, object_code)
        return self._addresses[name]

    def _load(self, name: str, object_code: bytes) -> None:
        self._engine.add_object_file(self._compiler.llvm.ObjectFileRef.from_data(object_code))
        self._engine.finalize_object()
        self._addresses[name] = self._engine.get_function_address(name)
