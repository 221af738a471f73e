"""The tests that start servers. Ray and the AWS SDK probe outside addresses, so they run only where there are none."""

import atexit
import fcntl
import os
import secrets
import shutil
import socket
import struct
import tempfile
from pathlib import Path

import pytest

GET_INTERFACE_FLAGS, UP = 0x8913, 1


def interfaces_up():
    with socket.socket() as probe:
        for _, name in socket.if_nameindex():
            answer = fcntl.ioctl(probe, GET_INTERFACE_FLAGS, struct.pack("16s24x", name.encode()))
            if struct.unpack_from("16xH", answer)[0] & UP:
                yield name


def keep_to_loopback():
    """Also hides the user's own cluster, credentials and proxies from whatever the tests start."""
    home = tempfile.mkdtemp(prefix="sqlrdd-home-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # Without it, Ray asks which cloud it is on.
    for name in list(os.environ):
        if name.startswith(("RAY_", "AWS_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    os.environ.update(
        HOME=home,
        AWS_EC2_METADATA_DISABLED="true",
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(16),
        RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9/",
    )


if list(interfaces_up()) != ["lo"]:
    raise pytest.UsageError("The cluster tests run only where loopback is the whole network: use tests/cluster/run.")
keep_to_loopback()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.cluster)


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as server:
            return server.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def ray_cluster():
    from cluster.ray_nodes import running_ray

    with running_ray() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def on_ray(ray_cluster):
    """Gives a context on the cluster. The last one serves again if its settings are the same."""
    from sqlrdd import SparkConf, SparkContext

    def context(conf=None):
        wanted = {"spark.master": f"ray://{ray_cluster.address}", "spark.local.dir": ray_cluster.scratch} | (conf or {})
        if active := SparkContext._active_spark_context:
            if getattr(active, "settings_given", None) == wanted:
                return active
            active.stop()
        made = SparkContext(conf=SparkConf().setAll(wanted.items()))
        made.settings_given = wanted
        return made

    yield context
    if SparkContext._active_spark_context:
        SparkContext._active_spark_context.stop()
