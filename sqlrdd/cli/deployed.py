"""What a Ray Job runs: the command that was deployed, again and again if it is supervised and fails."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sqlrdd.cli.deploy import ORDERS
from sqlrdd.cli.main import main
from sqlrdd.rdd.conf import SUBMITTED
from sqlrdd.settings.core import DEPLOY_MODE

_LONGEST_PAUSE = 60
_SHORTEST_ON_A_WORKER = 6


def run(supervised: bool) -> int:
    orders, began = json.loads(Path(ORDERS).read_text()), time.monotonic()
    status = _supervise(orders["attempts"]) if orders["attempts"] > 1 and not supervised else _drive(orders)
    if orders["on_any_node"] and not supervised:
        # The first request for a worker node's logs starts a monitor there, which fails a job that has just ended.
        time.sleep(max(0, began + _SHORTEST_ON_A_WORKER - time.monotonic()))
    return status


def _drive(orders: Mapping[str, Any]) -> int:
    package = os.getcwd()
    # Ray deletes the package after the job, and would delete whatever a relative path had written with it.
    os.chdir(orders["directory"] if os.path.isdir(orders["directory"]) else Path.home())
    if os.getcwd() != orders["directory"]:
        print(
            f"sqlrdd: this node has no {orders['directory']}, so relative paths start at {os.getcwd()}", file=sys.stderr
        )
    SUBMITTED[DEPLOY_MODE.key] = "cluster"
    return main([word.replace(orders["mark"], package) for word in orders["words"]])


def _supervise(attempts: int) -> int:
    for attempt in range(1, attempts + 1):
        status = subprocess.call([*sys.orig_argv, "supervised"])
        if not status or attempt == attempts:
            break
        print(
            f"sqlrdd: the driver ended with status {status}; attempt {attempt + 1} of {attempts} follows",
            file=sys.stderr,
        )
        time.sleep(min(2 ** (attempt - 1), _LONGEST_PAUSE))
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(run(supervised=len(sys.argv) > 1))
