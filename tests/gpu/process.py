"""A program under test: its output goes to files, and neither it nor a child outlives the test."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

CATCH_SIGUSR1 = {"gpu_scenarios", "gpu_api", "gpu_cublas"}


def using(site, command):
    """`command`, with the Python packages of the folder `site` importable."""
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    return ["env", f"PYTHONPATH={path}", *command]


class Process:
    def __init__(self, command, folder, name, timeout, environment):
        self.command = [str(word) for word in command]
        self._out, self._err = folder / f"{name}.out", folder / f"{name}.err"
        self._start = time.monotonic()
        self._timeout = timeout
        self._ended = False
        with (folder / "commands.txt").open("a") as log:
            print(f"{name}: {shlex.join(self.command)}", file=log)
        with self._out.open("w") as out, self._err.open("w") as err:
            self._popen = subprocess.Popen(
                self.command,
                cwd=folder,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def out(self):
        return self._out.read_text(errors="replace")

    @property
    def err(self):
        return self._err.read_text(errors="replace")

    @property
    def said(self):
        """The last value of each NAME=VALUE line of standard output."""
        pairs = re.findall(r"^(\w+)=(.*)\n", self.out, re.MULTILINE)
        return {name: int(value) if value.lstrip("-").isdigit() else value for name, value in pairs}

    @property
    def status(self):
        """As a shell gives it: 128 + N after signal N."""
        code = self._popen.returncode
        return 128 - code if code < 0 else code

    def wait_until(self, condition):
        while not condition():
            if self._popen.poll() is not None and not condition():
                self.fail(f"ended early, with status {self.status}")
            if time.monotonic() - self._start > self._timeout:
                self._dump_stacks()
                self.end()
                self.fail(f"HUNG for {self._timeout} s")
            time.sleep(0.005)

    def wait(self):
        self.wait_until(lambda: self._popen.poll() is not None)
        self.seconds = time.monotonic() - self._start
        self.end()
        return self

    def fail(self, what):
        pytest.fail(f"{self._err.stem} {what}: {self.err[-400:].strip()}", pytrace=False)

    def interrupt(self):
        """Does what Ctrl-C does."""
        os.killpg(self._popen.pid, signal.SIGINT)

    def end(self):
        """Kills whatever is left of it."""
        if self._ended:
            return  # Its id may be another's by now.
        self._ended = True
        for pid in self._session():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):  # It may be stuck in the driver.
            self._popen.wait(5)

    def _session(self):
        """Its processes. A process group would not do: mpirun gives each rank its own."""
        pids = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.getsid(int(entry.name)) == self._popen.pid:
                    pids.append(int(entry.name))
        return pids

    def _dump_stacks(self):
        """Our CUDA programs write the stack of the thread that gets SIGUSR1 to standard error."""
        for pid in self._session():
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text().strip() in CATCH_SIGUSR1:
                    for thread in os.listdir(f"/proc/{pid}/task"):
                        os.kill(int(thread), signal.SIGUSR1)
                        time.sleep(0.02)
