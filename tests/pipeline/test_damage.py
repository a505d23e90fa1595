"""A damaged file of texts is named, and a derived one is rebuilt."""

import json
import random
import shutil

import pandas as pd
import pyarrow as pa
import pytest

import treemelt as tm
from treemelt.store.atomic import parquet
from treemelt.store.directory import RunDirectory

DAMAGE = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "emptied": lambda path: path.write_bytes(b""),
    "garbage": lambda path: path.write_bytes(random.Random(0).randbytes(path.stat().st_size)),
    "deleted": lambda path: path.unlink(),
}


def sample(model, out):
    return tm.sample(model, ["a"], [1], 3, max_tokens=8, out=out)


@pytest.fixture(scope="module")
def whole(tiny, tmp_path_factory):
    run = sample(tiny, tmp_path_factory.mktemp("whole"))
    tm.report(run)
    return run


@pytest.fixture
def folder(whole, tmp_path):
    return shutil.copytree(whole.path, tmp_path / "run")


def test_derived_files_are_rebuilt(whole, folder):
    patterns = "trees/*/*", "measures/*/*", "summaries/*", "findings.json"
    paths = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    for number, path in enumerate(paths):
        list(DAMAGE.values())[number % len(DAMAGE)](path)
    run = tm.Run.open(folder)
    pd.testing.assert_frame_equal(run.curves(), whole.curves())
    assert run.findings() == whole.findings() == json.loads((folder / "findings.json").read_bytes())
    assert all(path.read_bytes().endswith((b"PAR1", b"}")) for path in paths)


@pytest.mark.parametrize("how", [*DAMAGE, "another table"])
def test_a_shard_of_texts_is_named_and_the_advice_brings_it_back(tiny, whole, folder, how):
    (shard,) = folder.glob("samples/*")
    DAMAGE.get(how, lambda path: path.write_bytes(parquet(pa.table({"id": ["a"]}))))(shard)
    run = tm.Run.open(folder)
    for use in (run.samples, run.curves, lambda: tm.report(run), lambda: sample(tiny, folder)):
        with pytest.raises(tm.StoreError, match=f"{shard.name} is (damaged|gone)"):
            use()
    shard.unlink(missing_ok=True)
    (folder / "run.json").write_text(json.dumps(run.manifest | {"shards": []}))
    pd.testing.assert_frame_equal(sample(tiny, folder).samples(), whole.samples())


def test_a_shard_written_just_before_a_kill_is_missed_if_it_goes(tiny, folder):
    (folder / "run.json").write_text(json.dumps(tm.Run.open(folder).manifest | {"shards": []}))
    run = sample(tiny, folder)
    next(folder.glob("samples/*")).unlink()
    with pytest.raises(tm.StoreError, match="is gone"):
        run.samples()


def flipped(path, count):
    """Flips a bit at each of about `count` places in turn."""
    content = path.read_bytes()
    for at in range(0, len(content), max(len(content) // count, 1)):
        path.write_bytes(content[:at] + bytes([content[at] ^ 2]) + content[at + 1 :])
        yield at


def test_no_flipped_bit_changes_a_table_in_silence(folder):
    run, named = RunDirectory(folder), 0
    (shard,) = run.shards()
    texts, values = run.read(shard), pa.table({"value": [1.0, 2.5, None]})
    for at in flipped(next(folder.glob("samples/*")), 200):
        try:
            assert run.read(shard).equals(texts), at
        except tm.StoreError:
            named += 1
    assert named > 50
    run.derived("measures", "key", shard, lambda: values)
    for at in flipped(next(folder.glob("measures/key/*")), 200):
        assert run.derived("measures", "key", shard, lambda: values).equals(values), at


def test_a_damaged_line_of_the_journal_is_named_and_kept(tiny, folder):
    (folder / "journal.jsonl").write_bytes(b"\x00garbage\n")
    with pytest.raises(tm.StoreError, match="journal.jsonl has a damaged line"):
        sample(tiny, folder)
    assert (folder / "journal.jsonl").exists()
