"""Stencil simulations from a short config, on GPUs and CPUs.

`run` takes a config to a result file, `open` reads one, and a `Simulation` lives in memory.
"""

from ._dlpack import View
from ._errors import ConfigError, ConfigWarning, Diverged, Error, MachineError
from ._library import VERSION as __version__
from ._result import open
from ._run import run
from ._simulation import Simulation

__all__ = [
    "ConfigError",
    "ConfigWarning",
    "Diverged",
    "Error",
    "MachineError",
    "Simulation",
    "View",
    "__version__",
    "open",
    "run",
]
