"""Settings that change what a function gives."""

from __future__ import annotations

from sqlrdd.settings.setting import Setting, flag

CONCAT_AS_STRING = Setting(
    "spark.sql.function.concatBinaryAsString", "false", flag, "Whether `concat` of BINARY values gives a STRING."
)
ELT_AS_STRING = Setting(
    "spark.sql.function.eltOutputAsString", "false", flag, "Whether `elt` of BINARY values gives a STRING."
)
ANY_CHARSET = Setting(
    "spark.sql.legacy.javaCharsets", "false", flag, "Whether `encode` and `decode` take any known character set."
)
REPLACE_MALFORMED = Setting(
    "spark.sql.legacy.codingErrorAction",
    "false",
    flag,
    "Whether `encode` and `decode` put a mark in place of what they cannot convert. If not, it is an error.",
)
HASH_MAPS = Setting("spark.sql.legacy.allowHashOnMapType", "false", flag, "Whether `hash` and `xxhash64` take maps.")
BASE64_IN_LINES = Setting(
    "spark.sql.chunkBase64String.enabled", "true", flag, "Whether `base64` starts a new line after 76 characters."
)
PRECISION_LOSS = Setting(
    "spark.sql.decimalOperations.allowPrecisionLoss",
    "true",
    flag,
    "Whether a decimal result that needs more than 38 digits gives up places. If not, it overflows sooner.",
)
