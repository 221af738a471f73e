"""A PostgreSQL server of the tests' own, on loopback."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count

import psycopg

PASSWORD = "hunter2-of-the-tests"

_databases = count()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _program(name):
    found = shutil.which(name) or max(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"), default=None)
    assert found, "These tests need PostgreSQL's server: apt-get install postgresql"
    return found


@contextmanager
def running_postgres():
    """Gives a value for `sqlrdd.metastore`."""
    # The server refuses to run as root, and its own user cannot enter pytest's folders.
    owner = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if owner:
            shutil.chown(folder, "postgres", "postgres")
        with open(f"{folder}/password", "w") as file:
            file.write(PASSWORD)
        os.chmod(file.name, 0o644)
        how = ["--username=sqlrdd", f"--pwfile={file.name}", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"]
        subprocess.run([_program("initdb"), "data", *how], cwd=folder, check=True, stdout=subprocess.DEVNULL, **owner)
        port = free_port()
        line = [_program("postgres"), "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen([*line, "--log-min-messages=panic"], cwd=folder, **owner) as server:
            try:
                url = f"postgresql://sqlrdd:{PASSWORD}@127.0.0.1:{port}/postgres"
                while not _answers(url):
                    assert server.poll() is None, "PostgreSQL did not start"
                    time.sleep(0.05)
                yield url
            finally:
                server.send_signal(signal.SIGINT)


def _answers(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


def new_database(url):
    """The URL of an empty database on the same server."""
    name = f"test{next(_databases)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{url.rpartition('/')[0]}/{name}"
