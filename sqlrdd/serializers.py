"""The serializers that a PySpark script may give its SparkContext. Between sqlrdd's processes, records are pickled."""

from __future__ import annotations

import marshal
import pickle
from typing import Any


class CPickleSerializer:
    def dumps(self, obj: Any) -> bytes:
        return pickle.dumps(obj)

    def loads(self, obj: bytes) -> Any:
        return pickle.loads(obj)


class MarshalSerializer:
    def dumps(self, obj: Any) -> bytes:
        return marshal.dumps(obj)

    def loads(self, obj: bytes) -> Any:
        return marshal.loads(obj)


PickleSerializer = CPickleSerializer
