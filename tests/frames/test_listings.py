"""The lists of what the API has and lacks."""

import inspect

import pytest
from frames import generate

from sqlrdd.builtins.registry import FUNCTIONS
from sqlrdd.errors import PySparkNotImplementedError
from sqlrdd.sql import functions, lacking
from sqlrdd.sql.functions import _generated
from sqlrdd.sql.functions._listing import ALIASES, WRITTEN


@pytest.mark.parametrize("path", generate.GENERATED, ids=lambda path: path.name)
def test_generated_file_is_current(path):
    assert path.read_text() == generate.GENERATED[path](), "run: python tests/frames/generate.py"


def test_no_name_is_both_present_and_lacking():
    present = generate.present()
    assert not [name for owner, names in lacking.NAMES.items() for name in names.split() if name in present[owner]]


def test_the_tables_of_parameters_name_real_ones():
    def parameters(function):
        return set(inspect.signature(FUNCTIONS[function].described).parameters)

    for names, owners in _generated._TEXT.items():
        assert all(set(names.split()) <= parameters(owner) for owner in owners.split()), names
    for owners, names in _generated._RENAMED.items():
        assert all(set(names) <= parameters(owner) for owner in owners.split()), owners


def test_a_star_import_hides_no_builtin_that_pyspark_leaves():
    assert {"any", "float", "int", "len", "map"}.isdisjoint(functions.__all__)


def test_what_is_lacking_can_be_imported_and_says_so_when_used(spark):
    from sqlrdd.sql.functions import xpath

    with pytest.raises(PySparkNotImplementedError, match="xpath, which needs XML"):
        xpath("a", "b")
    with pytest.raises(PySparkNotImplementedError, match="writeStream is not supported"):
        _ = spark.range(1).writeStream
    assert not hasattr(functions, "uper")


def test_every_argument_that_can_be_skipped_has_a_value():
    for name in set(functions.__all__) & set(FUNCTIONS) - set(WRITTEN) - set(ALIASES):
        parameters = inspect.signature(FUNCTIONS[name].described).parameters.values()
        skippable = [each for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD][:-1]
        assert all(each.name in _generated._LEFT_OUT for each in skippable if each.default is None), name
