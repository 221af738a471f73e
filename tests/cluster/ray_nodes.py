"""A Ray cluster on loopback. Its nodes see neither one another's scratch folder nor the driver's."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

START_SECONDS = 120
READY = "The node is ready."
QUICK_TO_NOTICE_DEATH = {
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_failure_threshold": "4",
}
HIDING_A_FOLDER = ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
IN_A_BOX = ["--pid", "--fork", "--kill-child", "--mount-proc"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Cluster:
    """The head has no CPUs. Use `scratch` as spark.local.dir."""

    def __init__(self, folder):
        self._folder, self.scratch = folder, f"{folder}/scratch"
        os.mkdir(self.scratch)
        self.port, self.client_port, self.dashboard_port = free_port(), free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.head, self.workers, self._numbers = None, {}, count(1)

    def start_head(self):
        ports = {"gcs_server_port": self.port, "ray_client_server_port": self.client_port}
        dashboard = {"include_dashboard": True, "dashboard_port": self.dashboard_port}
        self.head = self._start("head", num_cpus=0, temp_dir=self._folder, **ports, **dashboard)

    def add_worker(self):
        """Tasks find the returned name in the variable NODE."""
        name = f"worker-{next(self._numbers)}"
        self.workers[name] = self._start(name, num_cpus=1, gcs_address=self.address, include_log_monitor=False)
        return name

    def kill_worker(self, name):
        """All its processes end at once, as in a power cut."""
        with self.workers.pop(name) as process:
            process.kill()

    def stop(self):
        for name in list(self.workers):
            self.kill_worker(name)
        if self.head:
            with self.head:
                self.head.kill()  # Its reaper ends the rest.

    def _start(self, name, **parameters):
        parameters |= {f"{each}_socket_name": f"{self._folder}/{name}.{each}" for each in ("raylet", "plasma_store")}
        # A node deletes the uploads that it is done with, so it must not share those either.
        worker = [*IN_A_BOX, *HIDING_A_FOLDER, f"{self._folder}/session_latest/runtime_resources"]
        line = ["unshare", "--mount", *([] if name == "head" else worker), *HIDING_A_FOLDER, self.scratch]
        line += [sys.executable, "-P", __file__, json.dumps(parameters)]
        log = Path(self._folder, f"{name}.log")
        environment = os.environ | QUICK_TO_NOTICE_DEATH | {"NODE": name, "PYTHONUNBUFFERED": "1"}
        with log.open("w") as output:
            process = subprocess.Popen(line, env=environment, cwd="/", stdout=output, stderr=output)
        deadline = time.monotonic() + START_SECONDS
        while READY not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                raise RuntimeError(f"The node {name} did not start:\n{log.read_text()}")
            time.sleep(0.1)
        return process


@contextmanager
def running_ray(workers=2):
    folder = tempfile.mkdtemp(prefix="ray-", dir="/tmp")  # Short, since it holds sockets.
    cluster = Cluster(folder)
    try:
        cluster.start_head()
        with ThreadPoolExecutor() as threads:
            for started in [threads.submit(cluster.add_worker) for _ in range(workers)]:
                started.result()
        yield cluster
    finally:
        cluster.stop()
        shutil.rmtree(folder, ignore_errors=True)


def be_a_node(parameters):
    """As ray.cluster_utils does it. `ray start` joins no cluster while Ray is held to loopback."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    sizes = {"memory": 2 << 30, "object_store_memory": 400 << 20, "num_gpus": 0, "resources": {"TPU": 0}}
    ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": free_port()}
    Node(RayParams(**sizes, **ports, **parameters), head="gcs_address" not in parameters)
    print(READY)
    while True:
        signal.pause()


if __name__ == "__main__":
    be_a_node(json.loads(sys.argv[1]))
