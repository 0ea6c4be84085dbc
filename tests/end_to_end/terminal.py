"""Runs the program on a pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import termios


def on_terminal(cusim, *arguments, columns=80, rows=24, code=0, **variables):
    """All that the program writes to either stream."""
    near, far = pty.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    env = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", "COLORTERM": "", **variables}
    job = cusim.start(*arguments, env=env, stdout=far, stderr=far)
    os.close(far)
    output = b""
    with contextlib.suppress(OSError):  # how Linux reports that the far end is closed
        while block := os.read(near, 1 << 16):
            output += block
    os.close(near)
    assert job.wait() == code, output
    return output.decode().replace("\r\n", "\n")


def without_escapes(text):
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", text)
