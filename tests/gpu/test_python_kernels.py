"""Kernels from notebook cells, strings and deleted files show their text, lines and names.

Each test's folder keeps the listing, warpline's log and the compilers' caches.
"""

import contextlib
import sqlite3
from pathlib import Path

import pytest
from profiles import kernel, kernels, warnings

NOTEBOOK = "frameworks/notebook.py"
SLOW_START = {"extra_seconds": 45}


@pytest.fixture(autouse=True)
def _log(gpu, monkeypatch):
    monkeypatch.setenv("WARPLINE_LOG", str(gpu.folder / "warpline.log"))


class Recorded:
    """The profile in NAME.wlp, with the text that the file itself holds."""

    def __init__(self, gpu, process, name):
        self.gpu = gpu
        gpu.equal("failed cell", process.said.get("failed"), None)
        self.profile = gpu.report(name, after=process)
        (gpu.folder / "listing.txt").write_text(gpu.read("annotate", name), encoding="utf-8")
        with contextlib.closing(sqlite3.connect(gpu.folder / f"{name}.wlp")) as database:
            rows = database.execute("SELECT path, text FROM sources").fetchall()
        self.texts = {path: text.decode().splitlines() for path, text in rows}

    def check_top_line(self, of_kernel, expected):
        top = max(of_kernel["lines"], key=lambda line: line["time_ns"])
        text = self.texts.get(top["file"], [])
        shown = text[top["line"] - 1].strip() if 0 < (top["line"] or 0) <= len(text) else None
        where = f"{Path(top['file'] or '?').name[-20:]}:{top['line']}"
        self.gpu.check(expected in (shown or ""), f"{of_kernel['short_name']} at {where} {shown!r}")


def check_cuda_strings(recorded):
    """The two variants of scramble have the same lines, and differ in how often they run."""
    variants = sorted(kernels(recorded.profile, "scramble"), key=lambda each: each["launches"])
    recorded.gpu.equal("launches", [each["launches"] for each in variants], [3, 7])
    for variant, factor in zip(variants, ("77777", "55555"), strict=False):
        recorded.check_top_line(variant, factor)
    recorded.check_top_line(kernel(recorded.profile, "stir"), "33333")


def test_cupy_and_cuda_core_show_their_strings(gpu):
    command = gpu.python("cupy", NOTEBOOK, "cuda_strings")
    process = gpu.run(gpu.under_warpline(command), "run", **SLOW_START)
    check_cuda_strings(Recorded(gpu, process, "run"))


def test_api_shows_strings_that_were_compiled_before_it_began(gpu):
    command = gpu.python("cupy", NOTEBOOK, "cuda_strings", *gpu.program("gpu_plugin.so"))
    check_cuda_strings(Recorded(gpu, gpu.run(command, **SLOW_START), "api"))


def test_numba_shows_its_cell(gpu):
    command = gpu.python("numba", NOTEBOOK, "numba")
    process = gpu.run(gpu.under_warpline(command), "run", **SLOW_START)
    if "failed" in process.said and "failed" in gpu.run(command, **SLOW_START).said:
        pytest.skip(f"Numba fails here without warpline too: {process.said['failed']}")
    recorded = Recorded(gpu, process, "run")
    settle = kernel(recorded.profile, "settle")
    gpu.equal("name", settle["short_name"], "settle")
    recorded.check_top_line(settle, "x = 2.5 * x")


def test_triton_shows_its_cell_its_callers_and_its_configurations(gpu):
    command = gpu.python("triton", NOTEBOOK, "triton")
    recorded = Recorded(gpu, gpu.run(gpu.under_warpline(command), "run", **SLOW_START), "run")
    variants = kernels(recorded.profile, "recentre")
    gpu.equal(
        "names",
        sorted(each["short_name"] for each in variants),
        ["recentre [BLOCK=1024, warps=8]", "recentre [BLOCK=512, warps=4]"],
    )
    for variant in variants:
        recorded.check_top_line(variant, "tl.sum(x")
        in_library = [line for line in variant["lines"] if "standard.py" in (line["file"] or "")]
        gpu.equal("lines in standard.py", len(in_library), 0)
    names = " ".join(each["short_name"] for each in recorded.profile["kernels"])
    for functor in ("<direct_copy_kernel_cuda>", "<MulFunctor>"):
        gpu.check(functor in names, f"a kernel is named by {functor}")
    gpu.check("source_missing" not in warnings(recorded.profile), "no text is missing")
    recorded.check_top_line(kernel(recorded.profile, "halve"), "x * 0.5")
