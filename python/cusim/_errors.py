"""The library's failures and warnings, as Python's."""

import re


class Error(Exception):
    """Any failure of cusim. Its text is the command's message."""

    __module__ = "cusim"


class MachineError(Error):
    """I/O, an allocation, the device or a compiler failed: exit code 1."""

    __module__ = "cusim"


class ConfigError(Error):
    """The config, its data or an argument is wrong: exit code 2."""

    __module__ = "cusim"


class Diverged(Error):
    """A field holds NaN or has blown up, or an `expect` fails: exit code 3."""

    __module__ = "cusim"


class ConfigWarning(UserWarning):
    """What the command would print as a warning."""

    __module__ = "cusim"


def for_status(status: int, message: str) -> Error:
    return {1: MachineError, 2: ConfigError, 3: Diverged}.get(status, Error)(message)


def word(place: bytes, message: bytes) -> str:
    """A message after its place. The lines of the text that a dict became would only mislead."""
    text = (place + b": " + message if place else message).decode(errors="backslashreplace")
    return re.sub(r"\A<config>(:\d+)?: ", "", text)
