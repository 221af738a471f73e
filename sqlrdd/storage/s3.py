"""One bucket of S3, or of a server that speaks its protocol. A folder is there while a key begins with its name."""

from __future__ import annotations

import io
import os
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from email.utils import parsedate_to_datetime
from functools import lru_cache, partial
from itertools import count
from typing import IO, Any

from boto3.s3.transfer import TransferConfig

from sqlrdd.errors import storage as errors
from sqlrdd.errors import stores
from sqlrdd.storage import access
from sqlrdd.storage.base import LEASE, FileSystem, Lister, Status, Version
from sqlrdd.storage.filesystem import each
from sqlrdd.storage.leases import Leases, Tagged
from sqlrdd.storage.names import HIDDEN_FOLDER
from sqlrdd.storage.s3_client import Client, Refused
from sqlrdd.storage.streams import RangeReader, Upload

_OWN_FOLDER = f"/{HIDDEN_FOLDER}/"
_KEYS_PER_DELETE = 1000
_READ_ATTEMPTS = 3
_TRANSFER = TransferConfig(multipart_threshold=1 << 30, multipart_chunksize=128 << 20, use_threads=False)

_connecting = threading.Lock()


def bucket_files(bucket: str) -> S3Files:
    with _connecting:
        return _bucket_files(bucket, tuple(access.options_for(bucket).items()), os.getpid())


@lru_cache(maxsize=32)
def _bucket_files(bucket: str, options: tuple[tuple[str, Any], ...], process: int) -> S3Files:
    """A forked process must not use its parent's connections."""
    return S3Files(bucket, dict(options))


class S3Files(FileSystem):
    def __init__(self, bucket: str, options: Mapping[str, Any]) -> None:
        self._client, self._buffer_folder = Client(bucket, options), options["buffer.dir"].partition(",")[0]
        self._leases = Leases(self._read_tagged, self._write_if)

    def status(self, path: str) -> Status | None:
        """One listing tells a file from a folder. But keys may be allowed to list only inside it, or not at all."""
        key, name = _key(path), os.path.basename(path)
        try:
            page = self._client.call("list_objects_v2", path, Prefix=key, Delimiter="/", MaxKeys=16)
        except PermissionError:
            if not key:
                raise
            with suppress(FileNotFoundError, PermissionError):
                answer = self._client.call("head_object", path, Key=key)
                return _status(name, answer, answer["ContentLength"])
            page = {"IsTruncated": True}
        for found in page.get("Contents", ()):
            if found["Key"] == key:
                return _status(name, found, found["Size"])
        if not key or {"Prefix": f"{key}/"} in page.get("CommonPrefixes", ()):
            return Status(name, True, 0, 0)
        # Such names as `a.b` and `a-b` are listed between `a` and `a/`.
        if page["IsTruncated"] and self._client.call("list_objects_v2", path, Prefix=f"{key}/", MaxKeys=1)["KeyCount"]:
            return Status(name, True, 0, 0)
        return None

    def entries(self, folder: str, prefix: str) -> list[Status]:
        start, entries = _prefix(folder), []
        for page in self._pages(folder, Prefix=start + prefix, Delimiter="/"):
            entries += [_status(found["Key"][len(start) :], found, found["Size"]) for found in page.get("Contents", ())]
            entries += [
                Status(found["Prefix"][len(start) : -1], True, 0, 0) for found in page.get("CommonPrefixes", ())
            ]
        return [entry for entry in entries if entry.name]

    def lister(self, root: str) -> Lister:
        start, tree = _prefix(root), dict[str, dict[tuple[str, bool], Status]]()
        for page in self._pages(root, skip_own=True, Prefix=start):
            for found in page.get("Contents", ()):
                *folders, name = found["Key"][len(start) :].split("/")
                for depth, folder in enumerate(folders):
                    tree.setdefault("/".join([root, *folders[:depth]]), {})[folder, True] = Status(folder, True, 0, 0)
                tree.setdefault("/".join([root, *folders]), {})[name, False] = _status(name, found, found["Size"])
        return lambda folder: [entry for entry in tree.get(folder, {}).values() if entry.name]

    def _pages(self, folder: str, skip_own: bool = False, **query: Any) -> Iterator[Any]:
        onward: dict[str, str] = {}
        while True:
            yield (page := self._client.call("list_objects_v2", folder, **query, **onward))
            if not page["IsTruncated"]:
                return
            onward = {"ContinuationToken": page["NextContinuationToken"]}
            last = page["Contents"][-1]["Key"] if skip_own and page.get("Contents") else ""
            if (own := f"/{last}".find(_OWN_FOLDER, len(query["Prefix"]))) >= 0:
                onward = {"StartAfter": f"{last[:own]}{_OWN_FOLDER[1:-1]}0"}  # "0" follows "/".

    def read(self, path: str) -> bytes:
        return self._get(path)[0]

    def reader(self, path: str) -> IO[bytes]:
        versions: list[Version] = []

        def fetch(start: int, length: int) -> tuple[bytes, int]:
            if versions:
                return self._fetch(versions, start, length)
            data, status = self._range(path, start, length)
            versions.append(Version(path, status.size, status.modified_ns))
            return data, status.size

        return io.BufferedReader(RangeReader(fetch, None))

    def arrow_reader(self, versions: Sequence[Version]) -> Any:
        import pyarrow as pa

        return pa.PythonFile(RangeReader(partial(self._fetch, versions), versions[0].size), "r")

    def _fetch(self, versions: Sequence[Version], start: int, length: int) -> tuple[bytes, int]:
        for version in [*versions] * 2:  # It can be moved between two tries.
            with suppress(FileNotFoundError):
                data, status = self._range(version.path, start, length)
                if version.fits(status):
                    return data, status.size
        raise errors.vanished_file(versions[0].path)

    def _range(self, path: str, start: int, length: int) -> tuple[bytes, Status]:
        try:
            data, answer = self._get(path, Range=f"bytes={start}-{start + length - 1}")
        except Refused as error:
            if error.code != "InvalidRange":
                raise
            answer = self._client.call("head_object", path, Key=_key(path))
            return b"", _status("", answer, answer["ContentLength"])
        if "ContentRange" not in answer:
            return data[start : start + length], _status("", answer, len(data))
        return data, _status("", answer, int(answer["ContentRange"].rpartition("/")[2]))

    def _get(self, path: str, **arguments: Any) -> tuple[bytes, Any]:
        """The SDK tries again only until the answer begins."""
        for attempt in count(1):
            answer = self._client.call("get_object", path, Key=_key(path), **arguments)
            try:
                with self._client.naming(path):
                    return answer["Body"].read(), answer
            except OSError:
                if attempt == _READ_ATTEMPTS:
                    raise
        raise AssertionError

    def writer(self, path: str) -> IO[bytes]:
        return io.BufferedWriter(self._upload(path))

    def arrow_writer(self, path: str) -> Any:
        import pyarrow as pa

        return pa.PythonFile(self._upload(path), "w")

    def _upload(self, path: str) -> Upload:
        def send(file: IO[bytes]) -> None:
            with (client := self._client).naming(path):
                client.sdk.upload_fileobj(file, client.bucket, _key(path), dict(client.encryption), Config=_TRANSFER)

        return Upload(send, self._buffer_folder)

    def write(self, path: str, data: bytes) -> None:
        self._put(path, data)

    def _put(self, path: str, data: bytes, **condition: str) -> str:
        answer = self._client.call(
            "put_object", path, Key=_key(path), Body=data, **condition, **self._client.encryption
        )
        return str(answer["ETag"])

    def write_new(self, path: str, data: bytes) -> bool:
        return self._write_if(path, data, None) is not None

    def update(self, path: str, change: Callable[[bytes | None], bytes]) -> None:
        while True:
            old = self._read_tagged(path)
            if self._write_if(path, change(old.data if old else None), old.tag if old else None):
                return

    def _read_tagged(self, path: str) -> Tagged | None:
        try:
            data, answer = self._get(path)
        except FileNotFoundError:
            return None
        now = parsedate_to_datetime(answer["ResponseMetadata"]["HTTPHeaders"]["date"])
        return Tagged(data, answer["ETag"], (now - answer["LastModified"]).total_seconds())

    def _write_if(self, path: str, data: bytes, tag: str | None) -> str | None:
        """Gives the new tag, if the file had this one. With none, if there was no file."""
        for attempt in count(1):
            try:
                return self._put(path, data, **{"IfMatch": tag} if tag else {"IfNoneMatch": "*"})
            except FileNotFoundError:
                return None
            except Refused as error:
                if error.status == 501:
                    raise stores.no_conditional_writes(path) from None
                if error.status == 412:
                    break
                if error.status != 409 or attempt == 10:  # 409: another write to the file is under way.
                    raise
                time.sleep(0.05 * attempt)
        # The SDK sends a request again if its answer is lost, and then it is refused for what it did itself.
        found = self._read_tagged(path)
        return found.tag if found and found.data == data else None

    def make_folder(self, path: str) -> None:
        pass

    def copy(self, source: str, target: str) -> None:
        client, origin = self._client, {"Bucket": self._client.bucket, "Key": _key(source)}
        try:
            client.call("copy_object", source, Key=_key(target), CopySource=origin, **client.encryption)
        except Refused as error:
            if error.status != 400:
                raise
            # One request copies at most 5 GB. And some servers answer so if the source has gone, which this finds out.
            with client.naming(source):
                client.sdk.copy(origin, client.bucket, _key(target), dict(client.encryption), Config=_TRANSFER)

    def move_files(self, moves: Sequence[tuple[str, str]]) -> None:
        def copy(move: tuple[str, str]) -> None:
            try:
                self.copy(*move)
            except OSError:
                if self.status(move[0]):
                    raise

        each(copy, moves, moves[0][0])
        self.delete_files(source for source, _ in moves)

    def delete(self, path: str) -> None:
        for page in self._pages(path, Prefix=_prefix(path)):
            self._delete_keys(path, [found["Key"] for found in page.get("Contents", ())])
        self._delete_keys(path, [_key(path)])

    def delete_files(self, paths: Iterable[str]) -> None:
        listed = list(paths)
        for start in range(0, len(listed), _KEYS_PER_DELETE):
            self._delete_keys(listed[start], list(map(_key, listed[start : start + _KEYS_PER_DELETE])))

    def _delete_keys(self, path: str, keys: list[str]) -> None:
        if len(keys) == 1:
            with suppress(FileNotFoundError):
                self._client.call("delete_object", path, Key=keys[0])
        elif keys:
            request = {"Objects": [{"Key": key} for key in keys], "Quiet": True}
            for failure in self._client.call("delete_objects", path, Delete=request).get("Errors", ()):
                if failure["Code"] != "NoSuchKey":
                    place = f"s3://{self._client.bucket}/{failure['Key']}"
                    raise OSError(0, f"The server answered {failure['Code']}", place)

    def lock(self, folder: str, wait: bool) -> AbstractContextManager[bool]:
        return self._leases.hold(f"{folder}/{LEASE}", wait)


def _key(path: str) -> str:
    return "".join(path.split("/", 3)[3:])


def _prefix(folder: str) -> str:
    return f"{key}/" if (key := _key(folder)) else ""


def _status(name: str, facts: Mapping[str, Any], size: int) -> Status:
    """Times are in whole seconds, so the fraction is made from the ETag, to tell two versions within one apart."""
    fraction = zlib.crc32(facts.get("ETag", "").strip('"').encode()) % 10**9
    return Status(name, False, size, int(facts["LastModified"].timestamp()) * 10**9 + fraction)
