import os
import time

import pytest

from sqlrdd.kernels.machine import ENTRY, Machine
from sqlrdd.kernels.spare_time import Helper

IR = f"define i64 @{ENTRY}() {{ ret i64 7 }}"


def test_the_helper_fulfils_a_wish_and_ends_when_told(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    machine, helper = Machine(), Helper()
    helper.wake()
    assert helper._process is None, "it is not started for nothing"
    (tmp_path / "sqlrdd/kernels/wishes/damaged").write_text(IR)
    name, deadline = machine.wish_for(IR), time.monotonic() + 120
    helper.wake()
    pid = helper._process.pid
    while not machine.find(name) and time.monotonic() < deadline:
        time.sleep(0.02)
    helper.stop()
    assert machine.quick(IR) == (machine.find(name), True)
    helper._process.wait()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
