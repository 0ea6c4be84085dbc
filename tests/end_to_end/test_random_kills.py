"""Real processes and ranks, killed at random or stopped. CUSIM_TEST_KILLS sets how many kills."""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from jobs import PLAIN, RECORDS, WAVE, assert_begins, assert_same, attributes, faults, wait_until

KILLS = int(os.environ.get("CUSIM_TEST_KILLS", "8"))
# Busy with its files most of the time: it grows, commits and checkpoints again and again.
BUSY = ("-s", "grid.size=[96,80]", "-s", "time.steps=1e9", "-s", "time.until=step >= 240")
BUSY += ("-s", "output.every=3", "-s", "checkpoint.every=5", *PLAIN, *RECORDS)
BUSY += ("-s", 'records.means={ every = 4; mean = "y"; }')
NO_WAITING = faults()  # for the disk, so that kills land among the writes


def rank_ids(process_id):
    """MPICH has a proxy between its launcher and the ranks."""
    process = Path(f"/proc/{process_id}")
    if (process / "comm").read_text() == "cusim\n":
        return [process_id]
    lists = [(task / "children").read_text() for task in (process / "task").iterdir()]
    return [rank for child in " ".join(lists).split() for rank in rank_ids(int(child))]


def has_ended(process_id):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process_id}/stat").read_text().rsplit(") ")[-1].startswith("Z")
    return True


def kill(job, ranks, generator):
    """Ranks die in a random order, and their launcher is left to clean up."""
    victims = []
    with contextlib.suppress(OSError):  # the run may have ended
        victims = rank_ids(job.pid) if ranks else []
        for victim in generator.sample(victims, len(victims)):
            os.kill(victim, signal.SIGKILL)
    if not ranks:
        job.kill()
    job.wait(120)
    while not all(map(has_ended, victims)):
        time.sleep(0.01)


@pytest.mark.parametrize(("ranks", "kills"), [(None, KILLS - KILLS // 4), (2, KILLS // 4)])
def test_random_kills_lose_nothing(cusim, ranks, kills):
    generator = random.Random(kills)
    whole = cusim.run(WAVE, *BUSY, env=NO_WAITING)
    span = attributes(cusim, path="timing")["wall_s"] / 4
    command = ("run", "model.cfg", *BUSY, "--resume", "-o", "killed.h5")
    output, lock = cusim.folder / "killed.h5", cusim.folder / "killed.h5.lock"
    frames = 0
    while kills > 0:
        lock.unlink(missing_ok=True)  # so that it shows when the run has started
        job = cusim.start(*command, ranks=ranks, env=NO_WAITING, stdout=subprocess.DEVNULL)
        wait_until(lambda job=job: lock.exists() or job.poll() is not None, job)
        time.sleep(generator.uniform(0, span))
        kill(job, ranks, generator)
        kills -= job.returncode != 0
        assert job.returncode in (0, -signal.SIGKILL, 128 + signal.SIGKILL, signal.SIGKILL)
        if output.exists():
            before, (frames, _) = frames, assert_begins(whole, cusim.read(output.name))
            assert frames >= before
            if attributes(cusim, output.name)["status"] == "finished":
                assert_same(cusim.read(output.name), whole)
                output.unlink()
                frames = 0
    cusim(*command, env=NO_WAITING)
    assert_same(cusim.read(output.name), whole)


def test_a_signal_to_one_rank_stops_them_all_at_one_step(cusim):
    endless = ("-s", "time.steps=1e9", "-s", "output.every=1e9", "-s", "diagnostics.every=1e9")
    job = cusim.start("run", cusim.write("model.cfg", WAVE), *PLAIN, *endless, ranks=2)
    try:
        wait_until((cusim.folder / "model.h5").exists, job)
        os.kill(rank_ids(job.pid)[-1], signal.SIGUSR1)
        assert job.wait(60) == 75
    finally:
        job.terminate()
    state = cusim.read("model.checkpoint.h5")
    steps = attributes(cusim, "model.checkpoint.h5")["step"]
    alone = cusim.run(WAVE, *PLAIN, *endless, "-s", f"time.steps={steps}")
    assert_same(state, {name: alone[name][-1] for name in "uv"})


@pytest.mark.parametrize("rank", [0, 1])
def test_a_full_disk_on_one_rank_ends_them_all(cusim, rank):
    whole = cusim.run(WAVE, *BUSY, env=NO_WAITING)
    full = faults(at=400 if rank == 0 else 20, rank=rank)
    done = cusim("run", "model.cfg", *BUSY, "--force", ranks=2, env=full, code=1)
    assert done.stderr.count("cannot write model.") == 1
    assert 1 < assert_begins(whole, cusim.read("model.h5"))[0] < len(whole["time"])
    assert_same(cusim.run(WAVE, *BUSY, "--resume", env=NO_WAITING), whole)
