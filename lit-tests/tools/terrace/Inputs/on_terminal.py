"""Prints the first thing that a command writes to a terminal, and ends the command."""

import os
import pty
import select
import subprocess
import sys

screen, terminal = pty.openpty()
with subprocess.Popen(sys.argv[1:], stderr=terminal, env=os.environ | {"TERM": "xterm"}) as command:
    is_ready = select.select([screen], [], [], 60)[0]
    print(ascii(os.read(screen, 4096).decode(errors="replace")) if is_ready else "nothing")
    command.kill()
