"""Errors of reaching a Ray cluster and of running on one."""

from __future__ import annotations

from sqlrdd.errors.classes import IllegalArgumentException, SparkRuntimeException


def no_cluster_named() -> IllegalArgumentException:
    return IllegalArgumentException(
        "CLUSTER_NOT_NAMED",
        "The master `ray` starts no cluster. Set RAY_ADDRESS, give ray://HOST:PORT, or call ray.init() first.",
    )


def cluster_unreachable(address: str, cause: str) -> SparkRuntimeException:
    return SparkRuntimeException("CLUSTER_UNREACHABLE", f"Cannot use the Ray cluster at {address}: {cause}")


def token_refused(address: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "CLUSTER_AUTHENTICATION_FAILED",
        f"The Ray cluster at {address} needs its token. Put it in RAY_AUTH_TOKEN, or its file in RAY_AUTH_TOKEN_PATH, "
        "and set RAY_AUTH_MODE=token.",
    )


def other_cluster_in_use(address: str) -> IllegalArgumentException:
    return IllegalArgumentException(
        "CLUSTER_ALREADY_CONNECTED",
        f"This process has called ray.init(), so it cannot also connect to {address}. Give the master as `ray`.",
    )


def no_room_for_executors() -> SparkRuntimeException:
    return SparkRuntimeException(
        "EXECUTORS_UNAVAILABLE",
        "No node of the Ray cluster has a CPU with the memory for an executor. Lower --executor-memory, or give "
        "--num-executors to wait for nodes that are yet to start.",
    )


def executors_not_granted(seconds: float, memory: int | None) -> SparkRuntimeException:
    wanted = f"a free CPU and {memory >> 20} MiB" if memory else "a free CPU"
    return SparkRuntimeException(
        "EXECUTORS_UNAVAILABLE",
        f"Ray has started no executor in {seconds:g} s. Each needs {wanted} on one node; `ray status` shows what is "
        "free. sqlrdd.ray.startTimeout sets the wait.",
    )


def other_version(ours: str, theirs: str) -> SparkRuntimeException:
    return SparkRuntimeException("VERSION_MISMATCH", f"The driver has sqlrdd {theirs}, and this node has {ours}.")


def needs_ray_master(what: str) -> IllegalArgumentException:
    return IllegalArgumentException("INVALID_MASTER_URL", f"{what} needs --master ray or --master ray://HOST:PORT.")


def invalid_deployment(reason: str) -> IllegalArgumentException:
    return IllegalArgumentException("INVALID_DEPLOY_MODE", reason)


def no_such_submission(name: str) -> IllegalArgumentException:
    return IllegalArgumentException("SUBMISSION_NOT_FOUND", f"The cluster has no job called '{name}'.")
