"""Source text and Triton's facts, from a real Python on the fake driver.

WARPLINE_TEST_PYTHON names the interpreter to profile, if it is not the one that runs pytest.
"""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

BUILD = Path(os.environ["WARPLINE_TEST_BUILD"])
WARPLINE = BUILD / "bin/warpline"
PYTHON = os.environ.get("WARPLINE_TEST_PYTHON", sys.executable)

SCALE = """// Scales by a factor of 2, à la ×2 🙂.
extern "C" __global__ void scale(float* x, float unused) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] *= 2;
}
"""
TRIPLE = SCALE.replace("*= 2", "*= 3")
CELL = """# A cell, à la Jupyter.

@jit
def row_sums(data, count, BLOCK):
    x = tl.load(data)
    x = tl.sum(x)
    x = total_of(x)
    x = largest_of(x)
    tl.store(data, x)
"""
CELL_NAME = "/tmp/ipykernel_41/1234.py"


class Program:
    """Runs a script that has everything of fake_gpu.py, and reads the recording that it leaves."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parent / "python"),
            "TRITON_CACHE_DIR": str(folder / "triton cache"),
            "WARPLINE_CUPTI": str(BUILD / "tests/fake_cuda/libcuda.so.1"),
            "WARPLINE_PROCFS": "/nonexistent",
            "WARPLINE_TEST_PLUGIN": str(BUILD / "tests/bin/libprofiling_plugin.so"),
        }

    def call(self, *command):
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        assert "violation" not in done.stderr and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    def run(self, script, *flags, launcher=True, **values):
        """Each of `values` becomes a global variable of the script's."""
        assignments = "".join(f"{name} = {value!r}\n" for name, value in values.items())
        text = f"from fake_gpu import *\n{assignments}{textwrap.dedent(script)}"
        (self.folder / "main.py").write_text(text, encoding="utf-8")
        prefix = [WARPLINE, "run", "-o", "run.wlp", *flags, "--"] if launcher else []
        self.call(*prefix, PYTHON, "main.py")
        return self

    def texts(self, name="run.wlp"):
        with contextlib.closing(sqlite3.connect(self.folder / name)) as database:
            return sorted(text.decode() for (text,) in database.execute("SELECT text FROM sources"))

    def report(self, *flags):
        return json.loads(self.call(WARPLINE, "report", "run.wlp", "--format", "json", *flags))

    def warnings(self):
        return {warning["code"] for warning in self.report()["warnings"]}

    def names(self):
        return sorted(kernel["short_name"] for kernel in self.report()["kernels"])

    def places(self, *flags):
        (kernel,) = self.report(*flags)["kernels"]
        return {
            f"{Path(line['file']).name}:{line['line']}" for line in kernel["lines"] if line["line"]
        }


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


@pytest.mark.parametrize("launch", ["launch", "launch_in_graph"])
def test_the_string_that_nvrtc_compiled_is_shown(program, launch):
    script = f"{launch}(load(nvrtc(code), 'scale'))"
    program.run(script, code=SCALE, moved="\n" + SCALE, secret="token = hunter2, and no kernel")
    assert program.texts() == [SCALE]
    assert "source_inferred" in program.warnings()
    assert "x[i] *= 2;" in program.call(WARPLINE, "annotate", "run.wlp")


def test_a_string_with_crlf_is_kept_as_it_is(program):
    code = SCALE.replace("\n", "\r\n")
    assert program.run("launch(load(nvrtc(code), 'scale'))", code=code).texts() == [code]


@pytest.mark.parametrize(("kept", "texts"), [(SCALE, [SCALE]), (SCALE + " ", [])])
def test_a_string_that_was_compiled_from_a_deleted_file_must_have_its_size(program, kept, texts):
    script = """
        path = Path("made.cu").resolve()
        path.write_text(bytes.fromhex(hidden).decode())
        cubin = nvrtc(path.read_text(), str(path))
        path.unlink()
        launch(load(cubin, "scale"))
    """
    assert program.run(script, hidden=SCALE.encode().hex(), kept=kept).texts() == texts


def test_a_string_that_is_gone_by_the_launch_is_taken_at_the_load(program):
    script = """
        def build():
            code = template.replace("NAME", "scale")
            return load(nvrtc(code), "scale")
        launch(build())
    """
    assert program.run(script, template=SCALE.replace("scale", "NAME")).texts() == [SCALE]


@pytest.mark.parametrize(
    "holder",
    ["Holder(inner=Holder(code=made))", "{'a': [(made,)]}", "(lambda it: lambda: it)(made)"],
)
def test_the_api_finds_a_string_that_was_compiled_before_it_began(program, holder):
    script = f"""
        made = template.replace("NAME", "scale")
        kept, function = {holder}, load(nvrtc(made), "scale")
        del made
        launch(function)
        profile(lambda: launch(function))
    """
    program.run(script, launcher=False, template=SCALE.replace("scale", "NAME"))
    assert program.texts() == [SCALE]


def test_of_two_strings_that_fit_neither_is_taken(program):
    program.run("launch(load(nvrtc(code), 'scale'))", code=SCALE, other=TRIPLE)
    assert program.texts() == []
    assert "source_missing" in program.warnings()


def test_one_string_is_not_shown_for_two_variants(program):
    script = """
        functions = [load(nvrtc(code.replace("*= 2", f"*= {n}")), "scale") for n in (2, 3)]
        profile(lambda: [launch(each) for each in functions])
    """
    program.run(script, launcher=False, code=SCALE)
    assert [file["text"] for file in program.report()["files"]] == ["missing", "missing"]


@pytest.mark.parametrize("launcher", [True, False])
def test_each_raw_kernel_gets_its_own_code(program, launcher):
    script = """
        old, new = RawKernel(first, "scale"), RawKernel(second, "scale")
        old.compile(), new.compile()
    """
    call = "old()" if launcher else "profile(lambda: old())"
    program.run(f"{script}    {call}", launcher=launcher, first=SCALE, second=TRIPLE)
    assert program.texts() == [SCALE]
    assert not program.warnings() & {"source_inferred", "source_missing"}


@pytest.mark.parametrize(
    ("name", "in_line_table"),
    [
        (CELL_NAME, CELL_NAME),
        (CELL_NAME, "/tmp/ipykernel_7/1234.py"),
        ("<ipython-input-3-0a1b>", "/work in/<ipython-input-3-0a1b>"),
        ("/tmp/données/cellulé.py", "/tmp/données/cellulé.py"),
    ],
)
def test_a_cell_is_found_by_its_name(program, name, in_line_table):
    script = """
        run_cell("/tmp/ipykernel_41/99.py", cell.replace("tl.sum", "tl.max"))
        run_cell(name, cell)
        launch(load(assemble(triton_ptx(in_line_table)), "row_sums"))
    """
    program.run(script, cell=CELL, name=name, in_line_table=in_line_table)
    assert program.texts() == [CELL]


def test_a_cell_whose_function_only_calls_others_is_kept_too(program):
    script = """
        run_cell("/home/me/my helpers.py", helpers)
        CompiledKernel(run_cell(name, cell)["row_sums"])()
    """
    helpers = "@jit\ndef total_of(x):\n    return tl.sum(x)\n"
    assert program.run(script, cell=CELL, name=CELL_NAME, helpers=helpers).texts() == [
        CELL,
        helpers,
    ]


def test_a_cell_that_is_not_gpu_code_is_left_out(program):
    script = """
        run_cell(name, "token = 'hunter2'\\n" * 9)
        launch(load(assemble(triton_ptx(name)), "row_sums"))
    """
    assert program.run(script, name=CELL_NAME).texts() == []


def test_a_cached_triton_kernel_gets_the_cell_that_defines_it_now(program):
    script = (
        "CompiledKernel(run_cell(name, cell)['row_sums'], cached_from='/tmp/ipykernel_7/5.py')()"
    )
    assert program.run(script, cell=CELL, name=CELL_NAME).texts() == [CELL]


def test_a_triton_file_that_is_edited_between_import_and_build_is_shown_as_imported(program):
    script = """
        path = Path("made.py").resolve()
        path.write_text(text, encoding="utf-8")
        function = run_cell(str(path), text)["row_sums"]
        path.write_text(text.replace("tl.sum", "tl.cumsum"), encoding="utf-8")
        CompiledKernel(function)()
    """
    assert program.run(script, text=CELL).texts() == [CELL]


@pytest.mark.parametrize("name", ["made.py", "généré ici.py"])
def test_a_file_that_is_deleted_after_the_load_is_kept(program, name):
    script = """
        path = Path(name).resolve()
        path.write_bytes(text.encode())
        function = load(assemble(triton_ptx(str(path))), "row_sums")
        path.unlink()
        launch(function)
    """
    text = "\ufeff" + CELL.replace("\n", "\r\n")
    assert program.run(script, name=name, text=text).texts() == [text]


@pytest.mark.parametrize(("edit", "texts"), [("", [CELL]), ("# Edited.\n", [])])
def test_the_api_finds_a_deleted_file_in_linecache_unless_it_was_another(program, edit, texts):
    script = """
        path = Path("made.py").resolve()
        path.write_text(text, encoding="utf-8")
        function = load(assemble(triton_ptx(str(path))), "row_sums")
        path.write_text(text + edit, encoding="utf-8")
        linecache.getlines(str(path))
        path.unlink()
        profile(lambda: launch(function))
    """
    assert program.run(script, launcher=False, text=CELL, edit=edit).texts() == texts


@pytest.mark.parametrize("sources", [True, False])
def test_a_caller_in_a_cell_has_its_one_line(program, sources):
    script = """
        function = load(assemble(triton_ptx("/gone.cu")), "row_sums")
        step = run_cell(name, cell)["step"]
        profile(lambda: step(launch, function), sources=sources)
    """
    cell = "token = 'hunter2'\ndef step(launch, café):\n    launch(café)\n"
    program.run(script, launcher=False, cell=cell, name=CELL_NAME, sources=sources)
    saved = (program.folder / "run.wlp").read_bytes()
    assert ("launch(café)".encode() in saved, b"hunter2" in saved) == (sources, False)


def test_nothing_is_kept_of_a_kernel_that_is_not_profiled(program):
    script = """
        load(nvrtc(code), "scale")
        CompiledKernel(run_cell(name, cell)["row_sums"])()
    """
    assert program.run(script, code=SCALE, cell=CELL, name=CELL_NAME).texts() == [CELL]


BOTH_KINDS = """
    def work():
        RawKernel(code, "scale")()
        CompiledKernel(run_cell(name, cell)["row_sums"])()
"""


def test_no_sources_keeps_text_out_of_the_parts_too(program):
    script = f"""{BOTH_KINDS}
    profile(work, "inner.wlp")
    parts = list(Path(os.environ["WARPLINE_RUN_PARTS"]).glob("*.wlp"))
    assert parts and not any(b"la Jupyter" in part.read_bytes() for part in parts)
    """
    program.run(script, "--no-sources", code=SCALE, cell=CELL, name=CELL_NAME)
    assert program.texts() == program.texts("inner.wlp") == []


@pytest.mark.parametrize("launcher", [True, False])
def test_each_profile_of_the_api_has_the_text_unless_it_is_withheld(program, launcher):
    script = """
        kernels = RawKernel(code, "scale"), CompiledKernel(run_cell(name, cell)["row_sums"])
        for path, sources in ("a.wlp", True), ("b.wlp", False), ("c.wlp", True):
            profile(lambda: [each() for each in kernels], path, sources=sources)
    """
    program.run(script, launcher=launcher, code=SCALE, cell=CELL, name=CELL_NAME)
    assert program.texts("a.wlp") == program.texts("c.wlp") == [CELL, SCALE]
    assert program.texts("b.wlp") == []


USERS_LINES = {"1234.py:6", "my helpers.py:3", "1234.py:8"}


@pytest.mark.parametrize("call", ["kernel()", "launch_in_graph(load(cubin, 'row_sums'))"])
def test_time_in_tritons_library_goes_to_the_line_that_called_it(program, call):
    script = f"""
        kernel = CompiledKernel(run_cell(name, cell)["row_sums"])
        cubin = kernel.kernel
        {call}
    """
    program.run(script, "--no-sources", cell=CELL, name=CELL_NAME)
    assert program.places() >= USERS_LINES
    assert not any(place.startswith("standard.py") for place in program.places())
    assert "standard.py:263" in program.places("--inline", "leaf")


def test_chains_are_found_in_the_cache_of_torch_compile(program):
    script = """
        folder = Path("inductor/triton/0/KEY")
        folder.mkdir(parents=True)
        ptx = triton_ptx(str(Path("inductor/ab/cabc.py").resolve()))
        launch(load(assemble(ptx, folder / "row_sums"), "row_sums"))
    """
    assert program.run(script).places() >= {"cabc.py:6", "cabc.py:8"}


def test_variants_are_named_by_what_differs(program):
    script = """
        function = run_cell(name, cell)["row_sums"]
        for options in variants:
            CompiledKernel(function, **options)()
    """
    variants = [
        {},
        {"block": -(2**40)},
        {"block": (0.5, True, None), "warps": 8},
        {"data": "*fp16"},
    ]
    assert program.run(script, cell=CELL, name=CELL_NAME, variants=variants).names() == [
        "row_sums [BLOCK=(0.5,True,None), warps=8]",
        "row_sums [BLOCK=-1099511627776, warps=4]",
        "row_sums [BLOCK=64, warps=4, data:aligned *fp16]",
        "row_sums [BLOCK=64, warps=4, data:aligned *fp32]",
    ]


def test_diff_pairs_variants_by_their_configuration(program):
    script = """
        function = run_cell(name, cell)["row_sums"]
        for block, launches in runs:
            kernel = CompiledKernel(function, block=block)
            for _ in range(launches):
                kernel()
    """
    program.run(script, "--collect", "timeline", cell=CELL, name="/a.py", runs=[(32, 1), (64, 9)])
    (program.folder / "run.wlp").rename(program.folder / "old.wlp")
    program.environment["TRITON_CACHE_DIR"] += " 2"
    program.run(script, "--collect", "timeline", cell=CELL, name="/b.py", runs=[(32, 8), (64, 2)])
    diff = json.loads(program.call(WARPLINE, "diff", "old.wlp", "run.wlp", "--format", "json"))
    pairs = {(kernel["old_launches"], kernel["new_launches"]) for kernel in diff["kernels"]}
    assert pairs == {(1, 8), (9, 2)}


def test_a_kernel_in_an_installed_package_shows_its_own_lines_anywhere(program):
    script = """
        path = Path("site-packages/fast/sums.py").resolve()
        path.parent.mkdir(parents=True)
        path.write_text(text, encoding="utf-8")
        CompiledKernel(run_cell(str(path), text)["row_sums"])()
    """
    assert program.run(script, text=CELL).texts() == [CELL]
    assert program.places() >= {"sums.py:6", "sums.py:8"}
    assert not any(place.startswith("standard.py") for place in program.places())


def test_objects_that_change_during_the_search_do_no_harm(program):
    script = """
        import threading
        churn, done = {}, False
        def stir():
            while not done:
                churn.update({str(n): Holder(items=["x" * n * 50] * n) for n in range(200)})
                churn.clear()
        thread = threading.Thread(target=stir)
        thread.start()
        for n in range(10):
            launch(load(assemble(triton_ptx(f"/gone/{n}.cu")), "row_sums"))
        done = True
        thread.join()
    """
    assert len(program.run(script).names()) == 10
    assert program.texts() == []
