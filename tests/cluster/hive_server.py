"""The Hive 2.3 metastore that is among PySpark's jars, and Spark itself. SQLRDD_PEERS names a Python that has it."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from cluster.postgres_server import free_port

_QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
_SPARK = """
import json, os, sys
from pyspark.sql import SparkSession

answers = os.fdopen(int(sys.argv[2]), "w", buffering=1)
spark = SparkSession.builder.master("local[1]").config(map=json.loads(sys.argv[1])).enableHiveSupport().getOrCreate()
for line in sys.stdin:
    try:
        answer = [[str(value) for value in row] for row in spark.sql(json.loads(line)).collect()]
    except Exception as error:
        answer = str(error)[:2000]
    print(json.dumps(answer), file=answers)
spark.stop()
"""


def _python():
    return os.environ.get("SQLRDD_PEERS", sys.executable)


def _jars():
    find = "import importlib.util as u; print(u.find_spec('pyspark').submodule_search_locations[0])"
    found = subprocess.run([_python(), "-c", find], capture_output=True, text=True)
    assert found.returncode == 0, "These tests need Java and pyspark, here or in the Python that SQLRDD_PEERS names"
    return f"{found.stdout.strip()}/jars/*"


@contextmanager
def running_hive(folder):
    """Gives a value for `hive.metastore.uris`. Hive 2 listens on every interface, and here there is only loopback."""
    port = free_port()
    options = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:hive;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": f"file:{folder}/warehouse",
        "hive.metastore.server.min.threads": "4",
        "datanucleus.connectionPoolingType": "HikariCP",
        "hive.async.log.enabled": "false",  # It needs a jar that PySpark lacks.
    }
    line = ["java", *_QUICK_START.split(), "-cp", _jars(), *(f"-D{key}={value}" for key, value in options.items())]
    line += ["org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", str(port)]
    with open(folder / "hive.log", "w") as log, subprocess.Popen(line, cwd=folder, stdout=log, stderr=log) as server:
        try:
            while not _listens(port):
                assert server.poll() is None, (folder / "hive.log").read_text()
                time.sleep(0.1)
            yield f"thrift://127.0.0.1:{port}"
        finally:
            server.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_spark(folder, conf):
    """Gives a function from SQL to Spark's rows, with each value as text."""
    conf = conf | {"spark.sql.shuffle.partitions": "1", "spark.ui.enabled": "false"}
    conf |= {"spark.driver.extraJavaOptions": _QUICK_START, "spark.sql.codegen.wholeStage": "false"}
    reading, writing = os.pipe()
    line = [_python(), "-c", _SPARK, json.dumps(conf), str(writing)]
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYTHONPATH": ""}
    how = {"cwd": folder, "env": environment, "stdin": subprocess.PIPE, "pass_fds": [writing], "text": True}
    with (
        open(folder / "spark.log", "w") as log,
        open(reading) as answers,
        subprocess.Popen(line, stdout=log, stderr=log, **how) as spark,
    ):
        os.close(writing)

        def run(sql):
            print(json.dumps(sql), file=spark.stdin, flush=True)
            answer = json.loads(answers.readline() or json.dumps((folder / "spark.log").read_text()))
            assert isinstance(answer, list), f"{sql}\n{answer}"
            return sorted(map(tuple, answer))

        yield run
