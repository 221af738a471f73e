"""Functions of Spark that sqlrdd refuses by name."""

from __future__ import annotations

import re

FAMILIES = {
    "the VARIANT type": r".*variant.*|(try_)?parse_json",
    "XML": r"xpath.*|.*_xml",
    "collations": r"collat(e|ions?)",
    "sketches": r"(hll|kll|theta|tuple)_.*|approx_top_k.*|count_min_sketch",
    "geospatial types": r"st_.*",
    "vector functions": r"vector_.*",
    "Avro or Protobuf values": r".*_(avro|protobuf)",
    "functions of the TIME type": r"(current_|local|make_|(try_)?to_)?time|time_(diff|trunc|from_.*|to_.*)",
    "timestamps with nanoseconds": r"(timestamp|unix)_nanos",
    "JVM": r"java_method|(try_)?reflect",
}


def lacking_for(name: str) -> str | None:
    """What sqlrdd would need to have, if that is one of Spark's functions."""
    return next((family for family, names in FAMILIES.items() if re.fullmatch(names, name)), None)
