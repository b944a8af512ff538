import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

BUILD = Path(os.environ["WARPLINE_TEST_BUILD"])
WARPLINE = BUILD / "bin/warpline"
SERVER = BUILD / "tests/bin/fake_server"
DORMANT = [WARPLINE, "run", "--start", "attach", "--"]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Server:
    """A process that obeys the commands of server.cc."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def tell(self, *commands):
        for command in commands:
            print(command, file=self.process.stdin, flush=True)
            answer = json.loads(self.process.stdout.readline())
        return answer

    def __getitem__(self, fact):
        return self.tell("status")[fact]

    def finish(self):
        """It must have come to no harm."""
        self.process.stdin.close()
        assert self.process.wait(30) == 0


class Host:
    """Starts processes in a folder whose name has a space and an accent, and ends them."""

    def __init__(self, folder):
        self.folder = folder / "my café"
        self.folder.mkdir()
        self.errors = folder / "errors"
        self.processes = []

    def start(self, command, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
        options.setdefault("stderr", subprocess.PIPE)
        self.processes.append(
            subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                text=True,
                start_new_session=True,
                **options,
            )
        )
        return self.processes[-1]

    def server(self, *commands, launcher=DORMANT, **variables):
        with self.errors.open("a") as errors:
            process = self.start([*launcher, SERVER], stderr=errors, env=os.environ | variables)
        server = Server(process)
        server.tell("status", *commands)
        return server

    def warpline(self, *arguments, status=0):
        process = self.start([WARPLINE, *arguments])
        out, err = process.communicate(timeout=60)
        assert process.returncode == status, err
        return out if status == 0 and out else err

    def attach(self, pid, *flags, seconds=0.2):
        self.said = self.warpline("attach", pid, "--seconds", seconds, "-o", "a.wlp", *flags)
        return self.report()

    def report(self, name="a.wlp"):
        return json.loads(self.warpline("report", name, "--format", "json"))


@pytest.fixture
def host(tmp_path):
    if os.uname().machine != "x86_64":
        pytest.skip("attaching needs x86-64")
    host = Host(tmp_path)
    yield host
    for process in host.processes:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert not host.errors.exists() or "violation" not in host.errors.read_text()
