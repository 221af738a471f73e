"""The boundary that only sqlrdd's own exceptions cross."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sqlrdd.errors import PySparkException, api, parsing, storage


@contextmanager
def own_errors() -> Iterator[None]:
    try:
        yield
    except PySparkException:
        raise
    except RecursionError:
        raise parsing.chain_too_long(None) from None
    except MemoryError:
        raise api.memory_exhausted() from None
    except OSError as cause:
        raise storage.file_system_failed(cause) from None
    except Exception as cause:
        raise api.internal(cause) from cause
