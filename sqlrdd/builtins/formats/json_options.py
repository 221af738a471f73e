"""The options of JSON, under Spark's names and with its defaults."""

from __future__ import annotations

from dataclasses import dataclass

from sqlrdd.builtins.formats.json_grammar import Dialect
from sqlrdd.builtins.formats.options import Options
from sqlrdd.builtins.formats.times import Times
from sqlrdd.errors.general import unsupported
from sqlrdd.settings.nested import OMITS_NULLS


@dataclass(frozen=True)
class JsonOptions:
    dialect: Dialect
    times: Times
    primitives_as_string: bool
    prefers_decimal: bool
    infers_timestamps: bool
    drops_null_fields: bool
    omits_nulls: bool
    pretty: bool
    sorts_keys: bool
    only_ascii: bool

    @staticmethod
    def of(options: Options) -> JsonOptions:
        if "singleVariantColumn" in options:
            raise unsupported("The option singleVariantColumn")
        dialect = Dialect(
            comments=options.flag("allowComments"),
            bare_keys=options.flag("allowUnquotedFieldNames"),
            single_quotes=options.flag("allowSingleQuotes", True),
            leading_zeros=options.flag("allowNumericLeadingZeros"),
            non_finite=options.flag("allowNonNumericNumbers", True),
            any_escape=options.flag("allowBackslashEscapingAnyCharacter"),
            control_characters=options.flag("allowUnquotedControlChars"),
        )
        return JsonOptions(
            dialect,
            Times.of(options),
            primitives_as_string=options.flag("primitivesAsString"),
            prefers_decimal=options.flag("prefersDecimal"),
            infers_timestamps=options.flag("inferTimestamp"),
            drops_null_fields=options.flag("dropFieldIfAllNull"),
            omits_nulls=options.flag("ignoreNullFields", OMITS_NULLS.read(options.rules.conf)),
            pretty=options.flag("pretty"),
            sorts_keys=options.flag("sortKeys"),
            only_ascii=options.flag("writeNonAsciiCharacterAsCodePoint"),
        )
