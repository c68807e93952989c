"""The process that helps to store a sweep's records."""

import time
from contextlib import closing
from dataclasses import replace

import pytest
from support import SMALL, refusal, rows, run

from qksweep.engine import engine
from qksweep.errors import InputError, StoreError
from qksweep.tracking.store import Store
from qksweep.tracking.writer import Writer


@pytest.fixture
def writer(folder):
    run(*SMALL)
    with closing(Writer()) as made:
        made.begin(Store(writing=True))
        assert made._line.poll(120)  # the helper has started
        yield made


def records(count):
    (stored,) = Store().records("default", "FINISHED")
    for scale in range(1, count + 1):
        meaning = replace(stored.meaning, tuned={"scale": scale})
        yield replace(stored, meaning=meaning, run_id="", artifacts={"note.txt": b"%d" % scale})


def test_each_record_is_stored_once_and_whole_even_if_the_helper_is_killed(writer):
    wanted, stored = list(records(8)), []
    for number, record in enumerate([*wanted, wanted[0]]):
        writer.write(record, False, stored.append)
        if number == 0:
            writer.finish()
        if number == 5:
            time.sleep(0.01)
            writer._helper.kill()
    writer.finish()
    store = Store()
    finished = {run.run_id: run for run in store.records("default", "FINISHED")}
    assert len(stored) == len(finished) == 9
    assert not list(store.records("default", "RUNNING"))
    for each in stored:
        assert store.artifact(each.run_id, "note.txt") == b"%d" % each.meaning.tuned["scale"]
    assert len({finished[each.run_id].tags["process"] for each in stored}) == 2


def test_large_records_do_not_block_the_line(writer):
    stored = []
    for record in records(4):
        record.search = [{"setting": "x" * 500_000}]
        writer.write(record, False, stored.append)
    writer.finish()
    assert len({each.run_id for each in stored}) == 4


def test_a_failure_of_the_store_reaches_the_sweep(writer):
    (record,) = records(1)
    record.artifacts["no/such/folder"] = b""
    writer.write(record, False, print)
    with pytest.raises((StoreError, OSError)):
        writer.finish()


def test_a_sweep_with_a_helper_knows_all_its_runs(folder, monkeypatch):
    class Started(Writer):
        def begin(self, store):
            super().begin(store)
            self._line.poll(120)

    monkeypatch.setattr(engine, "MANY_JOBS", 2)
    monkeypatch.setattr(engine, "threads", lambda: 2)
    monkeypatch.setattr(engine, "Writer", Started)
    printed = run("-m", *SMALL, "scale=1,2,3").out
    assert [row["run_id"][:8] in printed for row in rows("runs")] == [True] * 3


def test_a_refused_sweep_leaves_no_store_and_no_helper(folder, monkeypatch):
    started = []

    def slow_refusal(*_):
        time.sleep(3)  # long enough for a helper to open a store
        raise InputError("No.")

    monkeypatch.setattr(engine, "MANY_JOBS", 2)
    monkeypatch.setattr(engine, "threads", lambda: 2)
    monkeypatch.setattr(engine, "Writer", lambda: started.append(Writer()) or started[0])
    monkeypatch.setattr(engine, "make_plan", slow_refusal)
    (folder / "mlflow.db").unlink()
    assert "No." in refusal(run, "-m", *SMALL, "scale=1,2,3")
    assert started[0]._helper.poll() is not None
    assert not list(folder.glob("mlflow.db*"))
