"""Ranks that write one file, under any name and as a network file system needs it."""

import pytest
from jobs import PLAIN, WAVE, assert_begins, assert_same, faults, logged_calls

# It checkpoints, and outgrows its file, so rank 0 copies what the others wrote.
GROWING = WAVE.replace("steps = 30;", 'steps = 1000000000; until = "step >= 100";').replace(
    "output = { every = 10; };", "output = { every = 2; }; checkpoint = { every = 50; };"
)


@pytest.mark.parametrize(
    "name", ["10:31/nfs:a.h5", "d" * 150 + "/" + "e" * 220 + ".h5", "a"], ids=["colon", "long", "a"]
)
def test_any_path(cusim, name):
    alone = cusim.run(GROWING, *PLAIN, env=faults())
    cusim("run", "model.cfg", *PLAIN, "-o", name, ranks=2, env=faults())
    assert_same(cusim.read(name), alone)
    assert (cusim.folder / name).read_bytes()[8] == 0  # the superblock's version


def test_no_stale_page_is_written_or_read_on_nfs(cusim):
    calls = logged_calls(cusim, "run", cusim.write("model.cfg", GROWING), *PLAIN, ranks=2, nfs=1)
    assert sum(call.name == "rename" and call.path == "model.h5" for call in calls) > 1
    unsynced, stale, shared_writes = set(), set(), 0
    for call in calls:
        if call.name == "synchronous pwrite":  # every rank writes cells now
            assert call.path not in unsynced
            stale.add(call.path)
            shared_writes += 1
        elif call.name == "posix_fadvise":
            stale.discard(call.path)
        elif call.name == "fdatasync":
            unsynced.discard(call.path)
        elif call.name == "rename":
            assert not {call.path, call.path + ".tmp"} & stale
        elif call.name != "unlink":
            assert call.path not in stale
            unsynced.add(call.path)
    assert shared_writes > 100


def test_room_is_reserved_without_writing(cusim):
    calls = logged_calls(cusim, "run", cusim.write("model.cfg", WAVE), *PLAIN)
    (reserved,) = (call for call in calls if call.name == "fallocate")
    assert reserved.length >= (cusim.folder / "model.h5").stat().st_size


def test_a_file_whose_write_failed_is_left_alone(cusim):
    """A parallel HDF5 would flush it when MPI ends."""
    run = ("run", cusim.write("model.cfg", WAVE + "checkpoint = { every = 12; };"), *PLAIN)
    calls = logged_calls(cusim, *run, ranks=2)
    whole = cusim.read("model.h5")
    at = next(n for n, call in enumerate(calls, 1) if call.path == "model.h5" and call.by_hdf5)
    calls = logged_calls(cusim, *run, "-o", "model.full.h5", ranks=2, at=at, code=1)
    assert [call for call in calls[at:] if call.by_hdf5 and call.name == "ftruncate"] == []
    assert_begins(whole, cusim.read("model.full.h5"))
