"""The `warpline` command, which replaces this process with the package's native program."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # `warpline run` hands its signals and environment on to the user's program, so what Python
    # changed as it started is undone: it ignores two signals, and may set LC_CTYPE.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    entries = (
        entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0")
    )
    program = str(Path(__file__).absolute().parent / "bin/warpline")
    os.execve(
        program, [program, *sys.argv[1:]], {name: value for name, _, value in entries if name}
    )


if __name__ == "__main__":
    main()
