"""`cusim run`, from Python."""

from __future__ import annotations

import importlib
import os
import queue
import signal
import threading
import warnings
from typing import TYPE_CHECKING, Any

from . import _config, _errors, _library, _result
from ._progress import Bar

if TYPE_CHECKING:
    import xarray


class _Job:
    """A run on a thread of its own. Python raises KeyboardInterrupt on the main one, and within a
    callback it would be lost."""

    def __init__(
        self, config: _library.Config, options: _library.Options, run: _library.RunOptions
    ) -> None:
        self.events: queue.SimpleQueue[str | _library.Progress | None] = queue.SimpleQueue()
        self.has_ended = threading.Event()
        self.failure = _library.Failure()
        self.status = self.stop_signal = 0
        self.output = ""
        self.thread = threading.Thread(target=self._work, args=(config, options, run), name="cusim")

    def _work(
        self, config: _library.Config, options: _library.Options, run: _library.RunOptions
    ) -> None:
        run.on_note = _library.OnNote(self._on_note)
        run.on_progress = _library.OnProgress(self._on_progress)
        run.on_end = _library.OnEnd(self._on_end)
        run.wants_stop = _library.WantsStop(lambda _: self.stop_signal)
        try:
            self.status = _library.lib.cusim_run(config, options, run, self.failure)
        finally:
            self.has_ended.set()
            self.events.put(None)

    def _on_note(self, _: object, is_warning: bool, place: bytes, message: bytes) -> None:
        if is_warning:
            self.events.put(_errors.word(place, message))

    def _on_progress(self, _: object, progress: Any) -> None:
        self.events.put(_library.Progress.from_buffer_copy(progress.contents))

    def _on_end(self, _: object, summary: Any) -> None:
        self.output = os.fsdecode(summary[0])

    def follow(self, bar: Bar) -> None:
        """Any exception here stops the run with a checkpoint, and then goes on its way."""
        self.thread.start()
        try:
            while (event := self.events.get()) is not None:
                if isinstance(event, str):
                    bar.clear()
                    warnings.warn(event, _errors.ConfigWarning, stacklevel=3)
                else:
                    bar.update(event)
        finally:
            self.stop_signal = int(signal.SIGINT)
            self.has_ended.wait()
            bar.clear()


def run(
    config: _config.Config,
    settings: _config.Settings = None,
    *,
    output: _config.Path | None = None,
    resume: bool = False,
    force: bool = False,
    quiet: bool = False,
    backend: str = "auto",
    device: int | None = None,
    threads: int | None = None,
    fuse: int | None = None,
    tune: str = "auto",
) -> xarray.Dataset:
    """Does what `cusim run` does, and returns `cusim.open` of the result.

    The arguments are those of `Simulation`, and more of the command's options. A dict needs
    `output` or `output.file`. Ctrl-C leaves a checkpoint, from which `resume=True` goes on.
    """
    importlib.import_module("._backend", __package__)  # if xarray is missing, say so at once
    how = _library.RunOptions(resume=resume, force=force)
    how.output = None if output is None else _config.encode(output)
    options = _config.make_options(backend, device, threads, fuse, tune)
    job = _Job(_config.make_config(config, settings), options, how)
    job.follow(Bar(quiet))
    if job.status:
        raise job.failure.exception(job.status)
    return _result.open(job.output)
