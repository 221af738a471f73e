"""Gives a session the Hive Metastore that its settings name."""

from __future__ import annotations

from hashlib import blake2b

from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.opening import open_store
from sqlrdd.engine.defaults import default_of
from sqlrdd.engine.names import Names
from sqlrdd.errors import metastores as errors
from sqlrdd.settings.metastores import URIS, unprefixed
from sqlrdd.settings.setting import Conf
from sqlrdd.storage.filesystem import absolute
from sqlrdd.warehouse.warehouse import Warehouse


def hive_metastore(conf: Conf, warehouse: Warehouse) -> Metastore:
    try:
        from sqlrdd.hive.metastore import HiveMetastore
    except ImportError as cause:
        raise errors.missing_extra("hive", "A Hive Metastore", cause) from None
    name = blake2b(repr(sorted(URIS.read(unprefixed(conf)))).encode(), digest_size=4).hexdigest()
    store = open_store(conf, warehouse.folder, absolute, hive=name)
    metastore: Metastore = HiveMetastore(store, conf, lambda column: default_of(Names(metastore, conf), column).value)
    return metastore
