"""The `gpu` fixture, through which tests run programs and check what they measured.

A failed check does not end its test, and each check's figures are printed whether it passed or not:
time on a GPU is scarce, so one run should tell all that it can.
"""

import importlib.util
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from process import Process
from profiles import HERE, warnings

BUILD = Path(os.environ.get("WARPLINE_TEST_BUILD", HERE.parents[1] / "build")).resolve()
ARTIFACTS = Path(os.environ.get("WARPLINE_TEST_ARTIFACTS", BUILD / "gpu-artifacts")).resolve()
TIMEOUT = float(os.environ.get("WARPLINE_TEST_TIMEOUT", "15"))
DEADLINE = time.monotonic() + float(os.environ.get("WARPLINE_TEST_BUDGET", "inf"))
ENVIRONMENT = {
    "TORCHINDUCTOR_COMPILE_THREADS": "1",  # Its pool of workers takes longer to start than to work.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}


class Gpu:
    """One test's use of the GPU. Programs run in `folder`, which keeps all that they write."""

    build = BUILD
    warpline = BUILD / "bin/warpline"

    def __init__(self, folder):
        self.folder = folder
        self.notes = []
        self.failed = False
        self.processes = []

    def note(self, text):
        self.notes.append(text)

    def check(self, passed, text):
        self.note(text if passed else f"BAD {text}")
        self.failed |= not passed

    def equal(self, what, value, expected):
        wanted = "" if value == expected else f", not {expected}"
        self.check(value == expected, f"{what} {value}{wanted}")

    def near(self, what, value, expected, fraction):
        error = value / expected - 1
        self.check(abs(error) <= fraction, f"{what} {value:.5g} is {error:+.1%} of {expected:.5g}")

    def program(self, words):
        """The command for "PROGRAM ARGUMENTS", where PROGRAM is one of the build's."""
        name, *arguments = words.split()
        return [BUILD / "bin" / name, *arguments]

    def python(self, package, script, *arguments):
        """The command for a script of this folder. Skips the test unless `package` is installed."""
        if not importlib.util.find_spec(package):
            pytest.skip(f"{package} is not installed")
        return [sys.executable, HERE / script, *arguments]

    def start(self, command, name, *, extra_seconds=0):
        command = self.program(command) if isinstance(command, str) else command
        process = Process(command, self.folder, name, TIMEOUT + extra_seconds, ENVIRONMENT)
        self.processes.append(process)
        return process

    def run(self, command, name="native", *, status=0, **options):
        """Runs `command` to its end. `status=None` accepts any."""
        process = self.start(command, name, **options).wait()
        if status not in (None, process.status):
            process.fail(f"ended with status {process.status}, not {status}")
        return process

    def under_warpline(self, command, *flags, name="run"):
        """The command that records `command` in NAME.wlp."""
        command = self.program(command) if isinstance(command, str) else command
        return [self.warpline, "run", "-o", f"{name}.wlp", *flags, "--", *command]

    def profile(self, command, *flags, name="run", **options):
        """Runs `command` under warpline. Returns the process and the profile."""
        (self.folder / f"{name}.wlp").unlink(missing_ok=True)  # Or an earlier run's could pass.
        process = self.run(self.under_warpline(command, *flags, name=name), name, **options)
        return process, self.report(name, after=process)

    def read(self, verb, name, *flags, after=None):
        """The output of `warpline VERB NAME.wlp FLAGS`. `after` is the process that recorded it."""
        if after and not (self.folder / f"{name}.wlp").exists():
            after.fail(f"left no {name}.wlp")
        out = self.run([self.warpline, verb, f"{name}.wlp", *flags], verb).out
        (self.folder / f"{verb}.out").unlink()  # It is large, and the recording gives it again.
        return out

    def report(self, name, *flags, after=None):
        """The profile in NAME.wlp. In every profile, lines must add up to their kernel."""
        flags = ("--format", "json", "--instructions", *flags)
        profile = json.loads(self.read("report", name, *flags, after=after))
        for kernel in profile["kernels"]:
            for field in ("time_ns", "caused_ns", "samples"):
                whole = kernel["samples" if field == "samples" else "time_ns"]
                parts = sum(line[field] for line in kernel["lines"])
                # Without samples, a kernel's time cannot be shared among its lines.
                if parts != whole and (kernel["samples"] or parts):
                    self.check(False, f"{kernel['name'][:40]}: lines' {field} {parts} of {whole}")
        note = f"warns {','.join(warnings(profile))}"
        if profile["warnings"] and note not in self.notes:
            self.note(note)
        return profile

    def needs(self, program):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="session")
def _gpu_present():
    command = [BUILD / "bin/gpu_scenarios", "count_gpus"]
    if "gpus=0" in subprocess.check_output(command, text=True, timeout=60):
        pytest.skip("there is no GPU")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Some programs crash on purpose.


@pytest.fixture
def gpu(request, _gpu_present):
    if time.monotonic() > DEADLINE:
        pytest.skip("WARPLINE_TEST_BUDGET is spent")
    name = re.sub(r"\W+", "_", request.node.name.removeprefix("test_")).strip("_")
    folder = ARTIFACTS / request.path.stem.removeprefix("test_") / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    gpu = Gpu(folder)
    yield gpu
    for process in gpu.processes:
        process.end()


@pytest.fixture(scope="module")
def site(_gpu_present, tmp_path_factory):
    """A folder with the Python package, from the wheel that WARPLINE_TEST_WHEEL names."""
    wheel = os.environ.get("WARPLINE_TEST_WHEEL")
    if not wheel:
        pytest.skip("WARPLINE_TEST_WHEEL does not name a wheel")
    folder = tmp_path_factory.mktemp("mon café")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-compile"]
    subprocess.run([*pip, "--target", folder, wheel], check=True, timeout=60)
    return folder


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    gpu = item.funcargs.get("gpu")
    if call.when != "call" or gpu is None:
        return
    if report.failed:
        gpu.note(f"STOPPED {call.excinfo.exconly()[:700]}")
    elif gpu.failed:
        report.outcome, report.longrepr = "failed", f"{item.name}: a check failed"
    summary = f"{report.outcome} {gpu.folder.name} ({call.duration:.1f} s): {'; '.join(gpu.notes)}"
    with (ARTIFACTS / "summary.txt").open("a") as log:
        print(summary, file=log)
    terminal = item.config.pluginmanager.get_plugin("terminalreporter")
    terminal.write(f"\n{summary} ", flush=True)
