"""Writes to a folder that is no table's, through an intent log of its own."""

from __future__ import annotations

import os

from sqlrdd.errors import storage as errors
from sqlrdd.storage import filesystem
from sqlrdd.warehouse.changes import check_unchanged
from sqlrdd.warehouse.folders import any_folder, has_files, is_within, joined, list_files
from sqlrdd.warehouse.intent_log import IntentLog
from sqlrdd.warehouse.path_tables import log_folder
from sqlrdd.warehouse.warehouse import Stage, Warehouse, finishing

_MARKER = "_SUCCESS"


def write_path(warehouse: Warehouse, path: str, stage: Stage, mode: str) -> None:
    """`mode` is append, overwrite, error, ignore, or dynamic: overwrite only the partitions that get rows."""
    log = IntentLog(log_folder(path))
    inside = path[len(log.root) + 1 :]

    def is_taken() -> bool:
        taken = mode in ("error", "ignore") and (has_files(path) or filesystem.exists(joined(path, _MARKER)))
        if taken and mode == "error":
            raise errors.path_exists(path)
        return bool(taken)

    if (status := filesystem.status(path)) and not status.is_folder:
        if mode == "ignore":
            return
        raise errors.path_is_a_file(path)
    precious = map(filesystem.resolved, (warehouse.folder, warehouse.metastore.path, os.getcwd()))
    if mode == "overwrite" and any(is_within(each, filesystem.resolved(path)) for each in precious):
        raise errors.overwriting_the_warehouse(path)
    if is_taken():
        return
    try:
        with log.staging() as staging:
            files = [file._replace(path=joined(inside, file.path)) for file in stage(staging)]
            with log.locked(warehouse.metastore):
                if is_taken():
                    return
                written = {file.folder for file in files}
                listed = list_files(path, inside, any_folder) if mode in ("overwrite", "dynamic") else ()
                removed = tuple(file for file in listed if mode == "overwrite" or file.folder in written)
                emptied = {file.folder for file in removed}
                check_unchanged(log, path, emptied)
                entry = warehouse.entry(
                    "OVERWRITE" if removed else "WRITE",
                    None,
                    added=tuple(files),
                    removed=removed,
                    dropped_partitions=tuple(sorted(emptied - written - {inside})),
                )
                warehouse.commit(log, entry, staging)
    except BaseException:
        log.remove_if_unused()
        raise
    with finishing():
        filesystem.make_folder(path)
        filesystem.write(joined(path, _MARKER), b"")
    warehouse.purge()
