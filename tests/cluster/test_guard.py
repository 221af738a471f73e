import subprocess
import sys
from pathlib import Path


def test_the_group_refuses_to_run_beside_another_interface():
    setup = "ip link set lo up && ip link add one type veth peer name other && ip link set one up"
    line = ["unshare", "--net", "bash", "-c", f'{setup} && exec "$@"', "-", sys.executable, "-m", "pytest"]
    run = subprocess.run([*line, "--collect-only", "-m", "cluster", Path(__file__)], capture_output=True, text=True)
    assert run.returncode != 0
    assert "use tests/cluster/run" in run.stdout + run.stderr
