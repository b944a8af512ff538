import os
import subprocess
import sys
from pathlib import Path

import fake_gpu
import pytest

os.environ.update(fake_gpu.ENVIRONMENT)
# The programs that tests start import fake_gpu too.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parent)])
)


@pytest.fixture(scope="session")
def _shared_gpu():
    return fake_gpu.Gpu()


@pytest.fixture
def gpu(_shared_gpu, capfd):
    yield _shared_gpu
    assert "fake CUDA: violation" not in capfd.readouterr().err


@pytest.fixture
def run(tmp_path):
    """Runs a command in the test's folder, checks its status, and returns the finished process."""

    def run(*command, status=0, **environment):
        variables = {k: str(v) for k, v in (os.environ | environment).items() if v is not None}
        process = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, encoding="utf-8", timeout=300
        )
        assert process.returncode == status, process.stdout + process.stderr
        assert "fake CUDA: violation" not in process.stderr
        return process

    return run


@pytest.fixture
def command(run):
    """Runs the package's `warpline` command, and returns its output."""
    return lambda *words, **options: run(sys.executable, "-m", "warpline", *words, **options).stdout
