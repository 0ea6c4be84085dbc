"""A run's progress bar, in a terminal or a notebook."""

from __future__ import annotations

import shutil
import sys
import time
from datetime import timedelta

from ._library import Progress

_INTERVAL = 0.2  # seconds
_WIDTH = 20


class Bar:
    def __init__(self, quiet: bool) -> None:
        is_watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        self._is_wanted = not quiet and is_watched
        self._first: Progress | None = None
        self._began = self._shown_at = 0.0
        self._length = 0  # of the line that shows

    def update(self, now: Progress) -> None:
        clock = time.monotonic()
        if self._first is None:
            self._first, self._began, self._shown_at = now, clock, clock
        gained = now.fraction - self._first.fraction
        if not self._is_wanted or gained <= 0 or clock - self._shown_at < _INTERVAL:
            return
        seconds, self._shown_at = clock - self._began, clock
        rate = (now.step - self._first.step) * now.cells / seconds
        left = timedelta(seconds=round(min((1 - now.fraction) * seconds / gained, 1e12)))
        self._show(
            f"{'#' * int(now.fraction * _WIDTH):-<{_WIDTH}} {int(100 * now.fraction):3}%, "
            f"step {now.step}, {rate / 1e9:.3g} Gcell/s, {'up to ' * now.may_end_sooner}{left} left"
        )

    def clear(self) -> None:
        if self._length:
            self._show("")

    def _show(self, line: str) -> None:
        """Notebooks know no escape that erases a line, so spaces cover the last one."""
        line = line[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:{self._length}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._length = len(line)
