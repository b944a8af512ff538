import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BUILD = Path(os.environ["WARPLINE_TEST_BUILD"])


class Runner:
    """Runs the command in a folder whose name has a space and an accent."""

    def __init__(self, folder):
        self.folder = folder / "my café"
        # In a framework's folder, its own lines are no callers.
        self.packages = folder / "site-packages"
        (self.packages / "cuda").mkdir(parents=True)
        self.folder.mkdir()
        shutil.copy(HERE / "fake_launch.py", self.packages / "cuda/__init__.py")

    def run(self, *command):
        fake = BUILD / "tests/fake_cuda"
        environment = os.environ | {
            "WARPLINE_CUPTI": str(fake / "libcuda.so.1"),
            "WARPLINE_PROCFS": "/nonexistent",
            "PYTHONPATH": str(self.packages),
        }
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=100
        )
        assert done.returncode == 0, done.stderr
        assert "violation" not in done.stderr.lower()
        return done

    def warpline(self, *arguments):
        return self.run(BUILD / "bin/warpline", *arguments).stdout

    def profile(self, command, *flags, name="run.wlp"):
        self.output = self.warpline("run", "-o", name, *flags, "--", *command)
        return json.loads(self.warpline("report", name, "--format", "json"))

    def program(self, scenario, kind="lines"):
        return [BUILD / f"tests/bin/host_program_{kind}", scenario]

    def write(self, path, text, *, age=100):
        """Writes a file that is `age` seconds older than the run."""
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        written = path.stat().st_mtime - age
        os.utime(path, (written, written))
        return path


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)
