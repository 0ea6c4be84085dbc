"""Result files. xarray takes long to import, so it waits until one is opened."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ._config import Path

if TYPE_CHECKING:
    import xarray


def open(path: Path, group: str | None = None) -> xarray.Dataset:
    """A result, its "diagnostics" or a record, as a lazy Dataset of the complete entries.

    The run may be going on, or killed. The Dataset stays with its file even if that is moved aside.
    """
    import xarray

    from ._backend import Backend

    return xarray.open_dataset(os.fspath(path), engine=Backend, group=group)
