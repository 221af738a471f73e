"""This process's connection to a Ray cluster, and the cluster's objects."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Literal, NamedTuple

import ray
from ray.exceptions import AuthenticationError, ObjectLostError, RaySystemError

from sqlrdd.errors import PySparkException
from sqlrdd.errors import cluster as errors

Ref = Any
"""The name of a Ray object. The object lasts while any process holds one, but dies with the one that put it."""

Service = Literal["head", "client", "dashboard"]

_RETRIES = 3
_ANSWER_SECONDS = 10


class Node(NamedTuple):
    id: str
    address: str
    cores: int
    memory: int
    """Without that of its object store."""


class Lost(Exception):
    """An object has gone with its executor or its node."""


def put(value: object) -> Ref:
    return ray.put(value)


def get(refs: Sequence[Ref]) -> list[Any]:
    """NumPy arrays come as read-only views of the node's shared memory."""
    try:
        values: list[Any] = ray.get(list(refs))
    except ObjectLostError as error:
        raise Lost from error
    return values


def nodes() -> list[Node]:
    return [
        Node(node["NodeID"], node["NodeManagerAddress"], int(has.get("CPU", 0)), int(has.get("memory", 0)))
        for node in ray.nodes()
        if node["Alive"] and (has := node["Resources"])
    ]


def connect(master: str) -> bool:
    """Returns whether the connection is new, and so the caller's to close."""
    if ray.is_initialized():
        if master != "ray":
            raise errors.other_cluster_in_use(master)
        return False
    address, service = locate(master)
    if service == "dashboard":
        raise errors.cluster_unreachable(
            address, "that is its dashboard, which takes only --deploy-mode cluster. Give the port 10001 or 6379."
        )
    # What tasks print stays in Ray's logs: the driver's output is for results.
    target = f"ray://{address}" if service == "client" else address
    join = partial(ray.init, target, log_to_driver=False, logging_level=logging.ERROR)
    with explained(address):
        for _ in range(_RETRIES):
            with suppress(ConnectionAbortedError):  # Ray starts a server for each client, and now and then that fails.
                join()
                return True
        join()
    return True


def disconnect() -> None:
    ray.shutdown()


def locate(master: str) -> tuple[str, Service]:
    """The address that the master stands for, and which of Ray's services is there."""
    given = os.environ.get("RAY_ADDRESS") if master == "ray" else master
    if not given or given == "local":
        raise errors.no_cluster_named()
    if given.startswith(("http://", "https://")):
        return given, "dashboard"
    if given == "auto":
        return given, "head"
    address = given.removeprefix("ray://").rstrip("/")
    with explained(address):
        service = _service_at(address)
    return f"http://{address}" if service == "dashboard" else address, service


@contextmanager
def explained(address: str) -> Iterator[None]:
    try:
        yield
    except PySparkException:
        raise
    except AuthenticationError:
        raise errors.token_refused(address) from None
    except (OSError, RuntimeError, ValueError, OverflowError, RaySystemError) as error:
        raise errors.cluster_unreachable(address, str(error).strip()) from None


def _service_at(address: str) -> Service:
    """Ray itself would try a wrong port, or a wrong token, for minutes."""
    import grpc
    from ray._private.grpc_utils import init_grpc_channel  # It adds the token and TLS as Ray's settings say.

    host, _, port = address.rpartition(":")
    socket.create_connection((host.strip("[]"), int(port)), _ANSWER_SECONDS).close()
    with init_grpc_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            channel.unary_unary("/ray.rpc.NodeInfoGcsService/GetClusterId")(b"", timeout=_ANSWER_SECONDS)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAUTHENTICATED:
                raise errors.token_refused(address) from None
            return "client" if error.code() == grpc.StatusCode.UNIMPLEMENTED else "dashboard"
    return "head"
