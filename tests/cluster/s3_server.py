"""A real S3 server on loopback: SeaweedFS, whose `weed` must be on PATH."""

import itertools
import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack
from typing import Any, NamedTuple

import pytest


class S3(NamedTuple):
    conf: dict
    """The settings that reach it."""
    client: Any
    """boto3's, to see what is there without sqlrdd."""
    port: int


class Bucket(NamedTuple):
    """A folder of its own for one test."""

    s3: S3
    prefix: str

    @property
    def url(self):
        return f"s3://{BUCKET}/{self.prefix}"

    def put(self, key, data):
        self.s3.client.put_object(Bucket=BUCKET, Key=f"{self.prefix}/{key}", Body=data)

    def get(self, key):
        return self.s3.client.get_object(Bucket=BUCKET, Key=f"{self.prefix}/{key}")["Body"].read()

    def names(self, under=""):
        return sorted(self.tags(under))

    def tags(self, under=""):
        pages = self.s3.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=f"{self.prefix}/{under}")
        listed = (found for page in pages for found in page.get("Contents", ()))
        return {found["Key"][len(self.prefix) + 1 :]: found["ETag"] for found in listed}


BUCKET = "lake"
_numbers = itertools.count()


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


_running = []


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """Each module that imports this has a fixture of its own, so they share the first one's server."""
    if _running:
        yield _running[0]
        return
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    home, access, secret = tmp_path_factory.mktemp("s3"), secrets.token_hex(10).upper(), secrets.token_hex(20)
    user = {"name": "tests", "credentials": [{"accessKey": access, "secretKey": secret}], "actions": ["Admin"]}
    (home / "users.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, _free_ports(len(names)), strict=True))
    command = ["weed", "server", f"-dir={home}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-master.raftHashicorp", "-master.electionTimeout=500ms", "-master.volumeSizeLimitMB=1024"]
    command += ["-volume.max=64", "-volume.minFreeSpace=0", "-s3", f"-s3.config={home}/users.json"]
    command += ["-s3.port.iceberg=0", *(f"-{name}={port}" for name, port in ports.items())]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    options = {"endpoint": endpoint, "access.key": access, "secret.key": secret, "path.style.access": "true"}
    conf = {f"spark.hadoop.fs.s3a.{name}": value for name, value in options.items()}
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=endpoint,
        aws_access_key_id=access,
        aws_secret_access_key=secret,
        config=Config(retries={"total_max_attempts": 1}, request_checksum_calculation="when_required"),
    )
    with open(home / "log", "wb") as log, subprocess.Popen(command, cwd=home, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 90
            while True:
                try:
                    if not client.list_buckets().get("Buckets"):
                        client.create_bucket(Bucket=BUCKET)
                    client.put_object(Bucket=BUCKET, Key="ready", Body=b"x" * 4096)
                    break
                except BotoCoreError, ClientError:
                    assert server.poll() is None and time.monotonic() < deadline, (home / "log").read_text()[-3000:]
                    time.sleep(0.2)
            _running.append(S3(conf, client, ports["s3.port"]))
            yield _running[0]
        finally:
            _running.clear()
            server.kill()


@pytest.fixture
def bucket(s3_server):
    return Bucket(s3_server, f"test-{next(_numbers)}")
