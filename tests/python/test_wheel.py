"""The wheel, installed outside the checkout.

`pip install` packs the build under test, unless WARPLINE_TEST_WHEEL names a wheel.
"""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from fake_gpu import BUILD, CHECKOUT, DRIVER

WHEEL = os.environ.get("WARPLINE_TEST_WHEEL")
if not WHEEL and not shutil.which("auditwheel"):
    pytest.skip("auditwheel is not installed", allow_module_level=True)

RECORDING = CHECKOUT / "examples/recorded/transpose.wlp"
PROGRAM = """
import fake_gpu, warpline
gpu = fake_gpu.Gpu()
with warpline.profile(kernel="sc.le", output="own.wlp"), warpline.range("step"):
    gpu.launch("scale", 2)
profile = warpline.load("own.wlp")
print(profile.launches, profile.samples, profile.kernels[0].lines[0].file.endswith("kernels.cu"))
print(profile.ranges[0].name, profile.callers[0].frame.file.endswith("fake_gpu.py"))
"""
OUTPUT = "2 20 True\nstep True\n"


@pytest.fixture(autouse=True)
def _only_the_installed_package(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT / "tests/python"))


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel") / "mon café"
    source = (
        [os.path.abspath(WHEEL)] if WHEEL else [CHECKOUT, f"--config-settings=build-dir={BUILD}"]
    )
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run(
        [folder / "bin/pip", "install", "--no-index", *source], check=True, env=environment
    )
    return folder


@pytest.fixture
def package(venv):
    (folder,) = venv.glob("lib/*/site-packages/warpline")
    return folder


def test_the_api_and_the_command_work_alone_and_together(venv, run):
    python, warpline = venv / "bin/python", venv / "bin/warpline"
    assert "TransposeNaive" in run(warpline, "report", RECORDING).stdout
    assert run(python, "-c", PROGRAM).stdout == OUTPUT
    profiled = run(warpline, "run", "--", python, "-c", PROGRAM)
    assert profiled.stdout == OUTPUT
    assert "x[i] *= factor" in run(warpline, "annotate", "warpline.wlp").stdout


def test_the_command_hands_on_the_environment_and_signals_as_they_were(venv, run):
    probe = ["sh", "-c", 'grep SigIgn /proc/self/status; echo "${LC_CTYPE-unset}"; exit 5']
    options = {"status": 5, "LANG": None, "LC_ALL": None, "LC_CTYPE": None}
    profiled = run(venv / "bin/warpline", "run", "--", *probe, **options)
    assert profiled.stdout == run(*probe, **options).stdout


def test_it_needs_only_the_c_and_cxx_runtimes_and_holds_no_fake(package, run):
    binaries = [package / "bin/warpline", *package.glob("lib/*.so")]
    assert len(binaries) == 3
    needed = {
        line.split()[0].split(".so")[0]
        for line in run("ldd", *binaries).stdout.splitlines()
        if "=>" in line and str(package) not in line
    }
    assert needed <= {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++"}
    assert not any(package.parent.rglob("*cuda*.so*"))
    assert (package / "py.typed").exists()


@pytest.mark.parametrize("folder", ["nvidia/cu13/lib", "nvidia/cuda_cupti/lib"])
def test_cupti_is_found_in_nvidias_wheels(venv, package, run, folder):
    cupti = package.parent / folder / "libcupti.so.13"
    cupti.parent.mkdir(parents=True)
    cupti.symlink_to(DRIVER)
    try:
        python = [venv / "bin/python", "-c", PROGRAM]
        for command in (python, [venv / "bin/warpline", "run", "--", *python]):
            assert run(*command, WARPLINE_CUPTI=None).stdout == OUTPUT
    finally:
        shutil.rmtree(package.parent / "nvidia")


def test_a_programs_own_libraries_and_allocator_do_not_clash_with_ours(venv, run, tmp_path):
    run("g++", "-shared", "-fPIC", CHECKOUT / "tests/python/own_libraries.cc", "-o", "libown.so")
    own = {"LD_PRELOAD": tmp_path / "libown.so"}
    python = [venv / "bin/python", "-c", PROGRAM]
    for command in (python, [venv / "bin/warpline", "run", "--kernel", "s.ale", "--", *python]):
        assert run(*command, **own).stdout == OUTPUT


def test_our_copies_of_libraries_export_nothing_under_its_usual_name(package, run):
    copies = list(package.glob("lib/warpline/*"))
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", *copies).stdout
    assert "warpline_sqlite3_open_v2" in exported
    usual = ("sqlite3", "elf_", "dwarf_", "_ZN3re2", "_ZN4absl", "inflate", "ZSTD_")
    assert [name for name in exported.split() if name.startswith(usual)] == []


@pytest.mark.skipif(not WHEEL, reason="only the wheel of scripts/wheel is portable")
def test_the_portable_wheel_needs_no_more_than_glibc_2_28(package, run):
    with zipfile.ZipFile(WHEEL) as wheel:
        (tags,) = (name for name in wheel.namelist() if name.endswith("/WHEEL"))
        assert b"Tag: py3-none-manylinux_2_28_" in wheel.read(tags)
    binaries = [package / "bin/warpline", *package.glob("lib/**/*.so*")]
    words = set(run("objdump", "--private-headers", *binaries).stdout.split())
    for prefix, newest in (("GLIBC_", (2, 28)), ("GLIBCXX_", (3, 4, 24))):
        versions = [word.removeprefix(prefix) for word in words if word.startswith(prefix)]
        assert max(tuple(map(int, version.split("."))) for version in versions) <= newest
