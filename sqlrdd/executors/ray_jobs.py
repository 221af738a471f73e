"""Drivers that run in the cluster, as Ray Jobs."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from ray.job_submission import JobSubmissionClient

from sqlrdd.errors import cluster as errors
from sqlrdd.executors.ray_cluster import explained, locate

_API_ADDRESS = "RAY_API_SERVER_ADDRESS"
_POLL_SECONDS = 0.2


class Status(NamedTuple):
    """`state` is PENDING, RUNNING, SUCCEEDED, FAILED or STOPPED."""

    state: str
    ended: bool
    exit_code: int | None
    message: str


class Jobs:
    def __init__(self, master: str) -> None:
        logging.disable(logging.WARNING)  # Ray's modules each set their own level.
        if master != "ray" or _API_ADDRESS not in os.environ:
            address, service = locate(master)
            # Ray's client prefers this variable, and then RAY_ADDRESS, to an address that it is given.
            os.environ[_API_ADDRESS] = f"ray://{address}" if service == "client" else address
        self._address = os.environ[_API_ADDRESS]
        with explained(self._address):
            self._client = JobSubmissionClient()

    def submit(
        self, name: str, command: str, package: str, variables: Mapping[str, str], cores: int | None, memory: int | None
    ) -> None:
        """`command` starts in a copy of the folder `package`: on the head, unless it reserves `cores` or `memory`."""
        with explained(self._address):
            self._client.submit_job(
                submission_id=name,
                entrypoint=command,
                runtime_env={"working_dir": package, "env_vars": dict(variables)},
                entrypoint_num_cpus=cores,
                entrypoint_memory=memory,
            )

    def status(self, name: str) -> Status:
        with self._about(name):
            job = self._client.get_job_info(name)
        return Status(job.status.value, job.status.is_terminal(), job.driver_exit_code, job.message or "")

    def logs(self, name: str) -> str:
        with self._about(name):
            return str(self._client.get_job_logs(name))

    def kill(self, name: str) -> None:
        with self._about(name):
            self._client.stop_job(name)

    def wait(self, name: str, show: Callable[[str], object] | None = None) -> Status:
        """Until the job has ended. `show` is given its output as it comes."""

        async def follow() -> Status:
            if show:
                async for text in self._client.tail_job_logs(name):
                    show(text)
            while not (status := self.status(name)).ended:
                await asyncio.sleep(_POLL_SECONDS)
            return status

        self.status(name)
        with explained(self._address):
            return asyncio.run(follow())

    @contextmanager
    def _about(self, name: str) -> Iterator[None]:
        if not name.replace("-", "").replace("_", "").isalnum():  # It becomes part of a URL.
            raise errors.no_such_submission(name)
        with explained(self._address):
            try:
                yield
            except RuntimeError as error:
                if "status code 404" in str(error):
                    raise errors.no_such_submission(name) from None
                raise
