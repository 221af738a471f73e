import gzip
import os
import random
import tarfile
import zipfile
from functools import partial

import pytest

from sqlrdd import SparkFiles
from sqlrdd.errors import PySparkException
from sqlrdd.rdd import files

CODECS = "org.apache.hadoop.io.compress."


def test_every_line_is_in_exactly_one_split(tmp_path, monkeypatch):
    dice, path = random.Random(0), tmp_path / "text"
    for _ in range(300):
        monkeypatch.setattr(files, "_CHUNK", dice.choice([1, 2, 5, 1000]))
        monkeypatch.setattr(files.io, "DEFAULT_BUFFER_SIZE", dice.choice([2, 3, 1000]))
        path.write_bytes(
            data := "".join(dice.choices(["a", "é", "\n", "\r", "\r\n", "\x0c"], k=dice.randrange(30))).encode()
        )
        splits = files.Listing(path, partial(files.in_splits, dice.randint(1, 40))).partitions
        found = [line for [split] in splits for batch in files.lines(True, split) for line in batch]
        assert found == [line.decode() for line in data.splitlines()]


def test_globs_lists_and_folders(sc, tmp_path):
    for name in ("a/1.txt", "a/2.txt", "a/_SUCCESS", "a/.hidden", "b/3.txt", "c[1],x/4.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name[-5])
    (tmp_path / "b/5.txt.gz").write_bytes(gzip.compress(b"5\n"))
    for pattern, expected in {
        "a": "12",
        "{a,b}/*.txt": "123",
        "?": "1235",
        f"b/3.txt,file://{tmp_path}/a": "312",
        "c[1],x": "4",
    }.items():
        assert sc.textFile(f"{tmp_path}/{pattern}").collect() == list(expected)
    assert sc.wholeTextFiles(tmp_path / "b").collect() == [
        (f"file:{tmp_path}/b/3.txt", "3"),
        (f"file:{tmp_path}/b/5.txt.gz", "5\n"),
    ]


@pytest.mark.parametrize("codec", [None, "GzipCodec", "BZip2Codec", "DefaultCodec", "ZStandardCodec"])
def test_text_comes_back_as_it_was_saved(sc, tmp_path, codec):
    sc.parallelize([1, "é", b"raw", "", *range(60_000)], 2).saveAsTextFile(tmp_path / "out", codec and CODECS + codec)
    assert [name.partition(".")[0] for name in sorted(os.listdir(tmp_path / "out"))] == [
        "_SUCCESS",
        "part-00000",
        "part-00001",
    ]
    lines = sc.textFile(tmp_path / "out", 5)
    assert lines.collect() == ["1", "é", "raw", "", *map(str, range(60_000))]
    assert (lines.getNumPartitions() == 2) == bool(codec)


@pytest.mark.parametrize("codec", [None, "GzipCodec"])
def test_sequence_and_pickle_files_are_split(sc, tmp_path, codec):
    pairs = [(f"key {n}" * (n % 40), n / 2) for n in range(12_000)]
    sc.parallelize(pairs, 1).saveAsSequenceFile(tmp_path / "pairs", codec and CODECS + codec)
    sc.parallelize(pairs, 1).saveAsPickleFile(tmp_path / "pickles", 0 if codec else 10)
    for rdd in sc.sequenceFile(tmp_path / "pairs", minSplits=3), sc.pickleFile(tmp_path / "pickles", 3):
        parts = rdd.glom().collect()
        assert [pair for part in parts for pair in part] == pairs
        assert sum(map(bool, parts)) > 1


def test_a_save_that_fails_leaves_nothing_and_none_overwrites(sc, tmp_path):
    with pytest.raises(PySparkException, match="ZeroDivisionError"):
        sc.range(4).map(lambda n: 1 / (3 - n)).saveAsTextFile(tmp_path / "out")
    assert os.listdir(tmp_path) == []
    with pytest.raises(PySparkException, match="already exists"):
        sc.range(4).saveAsPickleFile(tmp_path)


@pytest.mark.parametrize(
    ("name", "data", "read", "message"),
    [
        (
            "latin.txt",
            b"caf\xe9",
            lambda sc, path: sc.textFile(path),
            r"latin.txt cannot be read: it is not UTF-8.*caf",
        ),
        ("cut.gz", gzip.compress(b"a\n" * 99)[:-9], lambda sc, path: sc.textFile(path), "cut.gz cannot be read"),
        ("cut.deflate", b"x\x9c", lambda sc, path: sc.textFile(path), "cut short"),
        ("text", b"abc", lambda sc, path: sc.pickleFile(path), "not a SequenceFile"),
        ("odd", b"abc", lambda sc, path: sc.binaryRecords(path, 2), "not a multiple of 2"),
        ("x", b"", lambda sc, path: sc.textFile(f"{path}y*"), r"does not exist: .*xy\*"),
        ("x", b"", lambda sc, path: sc.textFile(path.parent.parent), "is a folder inside the input"),
        ("x", b"", lambda sc, path: sc.textFile("ftp://host/x"), "cannot start with ftp"),
    ],
)
def test_bad_input_is_named(sc, tmp_path, name, data, read, message):
    (path := tmp_path / "in" / name).parent.mkdir()
    path.write_bytes(data)
    with pytest.raises(PySparkException, match=message):
        read(sc, path).collect()


def test_added_files_reach_running_executors(new_context, tmp_path):
    sc = new_context()
    sc.range(2).count()
    (tmp_path / "added_first.py").write_text("VALUE = 1")
    (tmp_path / "note").write_text("hello")
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("added_second/__init__.py", "VALUE = 2")
    with tarfile.open(tmp_path / "pack.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "note", "inner")
    sc.addPyFile(tmp_path / "added_first.py")
    sc.addPyFile(tmp_path / "more.zip")
    sc.addFile(tmp_path / "note")
    sc.addArchive(f"{tmp_path}/pack.tar.gz#pack")
    (tmp_path / "note").unlink()

    def look(_):
        with open(SparkFiles.get("note")) as note, open(SparkFiles.get("pack/inner")) as inner:
            return __import__("added_first").VALUE, __import__("added_second").VALUE, note.read(), inner.read()

    assert sc.range(2).map(look).collect() == [(1, 2, "hello", "hello")] * 2
