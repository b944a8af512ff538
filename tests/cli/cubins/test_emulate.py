"""`warpline emulate`, on cubins that nvcc has built from emulated.cu."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("WARPLINE_TEST_BUILD", Path(__file__).parents[3] / "build"))
WARPLINE = BUILD / "bin/warpline"
CUBINS = BUILD / "tests/cubins"
SOURCE = Path(__file__).with_name("emulated.cu").read_text().splitlines()
TRANSPOSE = "--kernel Transpose --grid 128,512 --block 32,8 --args ptr,ptr,4096"
WARP = "--grid 1 --block 32"


def run(flags, cubin=CUBINS / "emulated.cubin"):
    command = [WARPLINE, "emulate", cubin, *flags.split()]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def output(flags, **options):
    done = run(flags, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def kernels(flags, **options):
    return json.loads(output(flags + " --format json", **options))["kernels"]


def number_of(mark):
    return 1 + next(i for i, text in enumerate(SOURCE) if text.endswith("@" + mark))


def line_of(kernel, mark):
    return next(line for line in kernel["lines"] if line["line"] == number_of(mark))


def test_json_has_each_lines_counts_for_the_whole_grid():
    (kernel,) = kernels(TRANSPOSE)
    assert kernel["counts_source"] == "emulated"
    assert kernel["counted_shape"]["grid"] == [128, 512, 1]
    warps = 4096 * 4096 // 32
    load, store = line_of(kernel, "row_load"), line_of(kernel, "column_store")
    assert load["file"].endswith("emulated.cu")
    assert (load["counts"]["global_requests"], load["counts"]["global_sectors"]) == (
        warps,
        4 * warps,
    )
    assert store["counts"]["global_sectors"] == 32 * warps
    assert [pattern["stride_bytes"] for pattern in store["patterns"]] == [16384]
    (finding,) = kernel["findings"]
    assert (finding["kind"], finding["estimated_speedup"]) == ("uncoalesced_store", None)


def test_text_has_figures_patterns_and_source():
    text = output(TRANSPOSE)
    assert max(map(len, text.splitlines())) <= 100
    assert re.search(rf"16\.8M +32\.0 +12% +{number_of('column_store')}  out\[x \* n", text)
    assert "Stores: neighbouring threads are 16,384 bytes apart" in text


def test_a_conflict_names_the_padding():
    flags = "--kernel Tiled --grid 1 --block 32,32 --args ptr,ptr,32"
    counts = line_of(kernels(flags)[0], "column_load")["counts"]
    assert (counts["shared_wavefronts"], counts["shared_wavefronts_ideal"]) == (32 * 32, 32)
    assert "rows of 33 floats would have no conflict" in output(flags)


def test_what_depends_on_a_buffer_is_unknown_and_says_so():
    flags = f"--kernel Gather {WARP} --args ptr,ptr,ptr"
    (kernel,) = kernels(flags)
    gather = line_of(kernel, "gather")
    assert gather["counts"]["global_sectors"] is None
    assert gather["depends_on"]["line"] == number_of("index_load")
    assert line_of(kernel, "gathered_store")["counts"]["global_sectors"] == 4
    assert f"depend on the data loaded on line {number_of('index_load')}." in output(flags)


@pytest.mark.parametrize(
    ("kind", "limit", "threads"),
    [
        ("float", "2.5", 3),
        ("float", "5", 5),
        ("float", "0x40e00000", 7),
        ("double", "1.1e1", 11),
        ("short", "0x10", 16),
        ("short", "-3", 0),
    ],
)
def test_a_number_is_stored_as_its_parameter_needs(kind, limit, threads):
    (kernel,) = kernels(f"--kernel Below<{kind}> {WARP} --args ptr,{limit}")
    assert line_of(kernel, "below")["counts"]["global_sectors"] == threads


@pytest.mark.parametrize(
    ("view", "sectors"), [("1@1:ptr:2", 8), ("1:ptr:-8", 32), ("0:ptr:...", 1)]
)
def test_fields_fill_a_struct(view, sectors):
    (kernel,) = kernels(f"--kernel Strided {WARP} --args {view}")
    assert line_of(kernel, "strided")["counts"]["global_sectors"] == sectors


def test_a_kernel_without_parameters_needs_no_args():
    (kernel,) = kernels("--kernel Nothing --grid 3 --block 64")
    assert kernel["counts"]["threads"] == 32 * kernel["counts"]["instructions"] > 0


def test_kernels_with_the_same_parameters_are_all_emulated():
    found = kernels("--kernel ^T --grid 1 --block 32,32 --args ptr,ptr,32")
    assert sorted(kernel["short_name"] for kernel in found) == ["Tiled", "Transpose"]


def test_a_cubin_without_lines_has_totals_and_the_remedy():
    cubin = CUBINS / "emulated_plain.cubin"
    assert kernels(TRANSPOSE, cubin=cubin)[0]["counts"]["global_sectors"] == 36 * 4096 * 4096 // 32
    assert "-lineinfo" in output(TRANSPOSE, cubin=cubin)


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (f"--kernel Transpose {WARP} --args ptr", 2, "float*, int) takes 3 arguments"),
        (f"--kernel Transpose {WARP}", 2, "--args gives 0"),
        (f"--kernel Transpose {WARP} --args ptr,ptr,ptr", 2, "not a pointer"),
        (f"--kernel Transpose {WARP} --args ptr,ptr,1.5", 2, "takes a whole number"),
        (f"--kernel Transpose {WARP} --args ptr,ptr,4294967296", 2, "does not fit in 4 bytes"),
        (f"--kernel Transpose {WARP} --args ptr,ptr,1:2", 2, "not a struct"),
        (f"--kernel Transpose {WARP} --args ptr,buffer,1", 2, "neither a number nor"),
        (f"--kernel Transpose {WARP} --args ptr,,1", 2, "neither a number nor"),
        (f"--kernel Below<short> {WARP} --args ptr,-32769", 2, "does not fit in 2 bytes"),
        (f"--kernel Below<float> {WARP} --args ptr,1e39", 2, "does not fit in 4 bytes"),
        (f"--kernel Strided {WARP} --args 1", 2, "fills 4 of the struct's 24 bytes"),
        (f"--kernel Strided {WARP} --args 1:ptr:ptr:1", 2, "do not fit in 24 bytes"),
        (f"--kernel Strided {WARP} --args 1@3:...", 2, "@1, @2, @4 or @8"),
        (f"--kernel Below {WARP} --args ptr,1", 2, "parameters differ"),
        (f"--kernel Absent {WARP}", 1, "Gather(int const*"),
        (f"--kernel ( {WARP}", 2, "regular expression"),
        ("--kernel Nothing --grid 0 --block 32", 2, "--grid takes"),
        ("--kernel Nothing --grid 1 --block 1,1,1,1", 2, "--block takes"),
        ("--kernel Nothing --grid 1 --block 2048", 2, "cannot be emulated"),
        ("--kernel Nothing --block 32", 2, "--grid is required"),
    ],
)
def test_a_mistake_is_explained(flags, status, words):
    done = run(flags)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (CUBINS / "emulated_fat.fatbin", "cuobjdump -xelf"),
        (WARPLINE, "cuobjdump -xelf"),
        (Path(__file__), "nvcc -cubin"),
        (CUBINS / "absent.cubin", "No such file"),
    ],
    ids=["fatbin", "program", "text", "absent"],
)
def test_another_kind_of_file_gets_its_remedy(path, words):
    done = run(TRANSPOSE, cubin=path)
    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr
