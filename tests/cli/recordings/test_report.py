"""The commands that show a recording, on the recordings that were made on a GPU.

scripts/update-goldens rewrites tests/cli/golden from what the commands print.
"""

import contextlib
import csv
import io
import json
import os
import pty
import re
import shutil
import sqlite3
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
WARPLINE = Path(os.environ.get("WARPLINE_TEST_BUILD", ROOT / "build")) / "bin/warpline"
RECORDINGS = sorted((ROOT / "examples/recorded").glob("*.wlp"))
TRANSPOSE = ROOT / "examples/recorded/transpose.wlp"
SOLVER = ROOT / "examples/recorded/solver.wlp"
GOLDEN = ROOT / "tests/cli/golden"

each_recording = pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)


def run(*args, **options):
    return subprocess.run([WARPLINE, *args], capture_output=True, text=True, check=False, **options)


def output(*args):
    done = run(*args)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def report(recording, *args):
    return json.loads(output("report", recording, "--format", "json", *args))


def check_golden(name, text):
    if os.environ.get("WARPLINE_UPDATE_GOLDENS"):
        (GOLDEN / name).write_text(text, encoding="utf-8")
    assert text == (GOLDEN / name).read_text(encoding="utf-8"), "if meant: scripts/update-goldens"


@each_recording
@pytest.mark.parametrize("command", ["report", "annotate"])
def test_text_is_golden_and_fits(recording, command):
    text = output(command, recording)
    assert max(map(len, text.splitlines())) <= 100
    check_golden(f"{recording.stem}.{command}.txt", text)


@pytest.mark.parametrize("form", ["json", "csv", "folded"])
def test_export_is_golden(form):
    text = output("report", TRANSPOSE, "--kernel", "Naive", "--format", form)
    check_golden(f"transpose.{form}", text)


def test_markdown_is_golden():
    flags = ["--format", "markdown", "--source-root", ROOT]
    check_golden("transpose.md", output("report", TRANSPOSE, *flags))
    check_golden("transpose.diff.md", output("diff", SOLVER, TRANSPOSE, *flags))


def test_paths_are_those_of_the_checkout_around_the_current_folder(tmp_path):
    (tmp_path / "examples").mkdir()
    (tmp_path / "examples/transpose.cu").touch()
    (tmp_path / ".git").touch()
    done = run("report", TRANSPOSE, "--format", "markdown", cwd=tmp_path / "examples")
    assert "at `examples/transpose.cu:" in done.stdout


def test_a_diff_marks_estimated_times():
    kernels = report(SOLVER)["kernels"]
    rows = output("diff", SOLVER, SOLVER).splitlines()
    for kernel in kernels:
        row = next(row for row in rows if kernel["short_name"] in row)
        assert row.count("~") == (2 if kernel["time_source"] == "estimate" else 0)


@each_recording
def test_exports_agree_on_each_kernels_time(recording):
    kernels = report(recording, "--instructions")["kernels"]
    times = Counter({kernel["short_name"]: kernel["time_ns"] for kernel in kernels})
    for kernel in kernels:
        assert sum(line["caused_ns"] for line in kernel["lines"]) == kernel["time_ns"]
        assert sum(one["samples"] for one in kernel["instructions"]) == kernel["samples"]

    in_csv = Counter()
    for row in csv.DictReader(io.StringIO(output("report", recording, "--format", "csv"))):
        in_csv[row["kernel"]] += int(row["time_ns"] or 0)  # An unknown time is empty.
    assert in_csv == times

    folded = Counter()
    for row in output("report", recording, "--format", "folded").splitlines():
        stack, ns = row.rsplit(" ", 1)
        frames = re.sub(r" \((estimated|apportioned)\)", "", stack).split(";")
        folded[next(frame for frame in frames if frame in times)] += int(ns)
    assert folded == times


def pprof(profile, *args):
    tool = (
        [shutil.which("pprof")] if shutil.which("pprof") else [shutil.which("go"), "tool", "pprof"]
    )
    if tool[0] is None:
        pytest.skip("neither pprof nor Go is installed")
    everything = ["-nodefraction=0", "-nodecount=100000"]
    return subprocess.check_output([*tool, *everything, *args, profile], text=True)


@each_recording
def test_pprof_top_agrees(recording, tmp_path):
    profile = tmp_path / "out.pprof"
    output("report", recording, "-o", profile)
    ours = report(recording)
    top = pprof(profile, "-top", "-unit=ns")
    assert f"of {ours['time_ns']}ns total" in top
    cumulative = {name: int(ns) for ns, name in re.findall(r"% +(\d+)ns +\S+% +(.+)", top)}
    for kernel in ours["kernels"]:
        assert cumulative.get(kernel["short_name"], 0) == kernel["time_ns"]

    waits = sum(kernel["stalls"].get("wait", 0) for kernel in ours["kernels"])
    focused = pprof(profile, "-top", "-sample_index=samples", "-tagfocus=stall=^wait$")
    assert f"accounting for {waits}," in focused


@pytest.mark.parametrize("metric", ["time", "global_sectors"])
def test_pprof_list_agrees(metric, tmp_path):
    profile = tmp_path / "out.pprof"
    output("report", TRANSPOSE, "-o", profile)
    unit = ["-unit=ns"] if metric == "time" else []
    listing = pprof(
        profile,
        "-list=TransposeNaive",
        f"-sample_index={metric}",
        f"-source_path={ROOT / 'examples'}",
        *unit,
    )
    theirs = {int(n): int(flat) for flat, n in re.findall(r"(?m)^ *(\d+)\w* +\S+ +(\d+):", listing)}
    lines = report(TRANSPOSE, "--kernel", "Naive", "--inline", "leaf")["kernels"][0]["lines"]
    ours = {one["line"]: one["time_ns"] if unit else one["counts"][metric] for one in lines}
    assert theirs == {line: value for line, value in ours.items() if value}


@pytest.mark.skipif(not shutil.which("nvdisasm"), reason="nvdisasm is not installed")
def test_sass_shows_operands():
    assert re.search(r"[0-9a-f]{4} STG\.E desc\[", output("annotate", TRANSPOSE, "--sass"))


def test_sass_without_nvdisasm_shows_opcodes_and_says_why(tmp_path):
    done = run("annotate", TRANSPOSE, "--sass", env={**os.environ, "PATH": str(tmp_path)})
    assert done.returncode == 0
    assert "nvdisasm is not on PATH" in done.stderr
    assert re.search(r"(?m)[0-9a-f]{4} STG$", done.stdout)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_refused(no_color, coloured):
    reader, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run(
        [WARPLINE, "report", TRANSPOSE, "--top", "1"],
        stdout=terminal,
        env=environment,
        check=True,
    )
    assert (b"\x1b[" in os.read(reader, 4096)) == coloured
    os.close(reader)
    os.close(terminal)


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ([], 2, "Usage"),
        (["reprot", "a.wlp", "-o", "b"], 2, "`reprot` is not a command. Did you mean `report`?"),
        (["anno"], 2, "Did you mean `annotate`?"),
        (["xyzzy"], 2, "is not a command.\n"),
        (["a.wlp"], 2, "`warpline report a.wlp`"),
        (["./solve", "3"], 2, "`warpline run -- ./solve`"),
        (["--top", "3", "report", "a.wlp"], 2, "Flags come after the command"),
        (["report", "--fromat=csv"], 2, "no flag `--fromat`. Did you mean `--format`?"),
        (["report", "a.wlp", "-kernel", "k"], 2, "Did you mean `--kernel`?"),
        (["run", "--launchs", "3", "--", "true"], 2, "Did you mean `--launches`?"),
        (["report", "a.wlp", "--by", "callers"], 2, "Did you mean `caller`?"),
        (["diff", "a", "b", "c", "d"], 2, "too many arguments: c d"),
        (["report"], 2, "FILE is required"),
        (["report", TRANSPOSE, "--format", "xml"], 2, "one of text, json"),
        (["report", TRANSPOSE, "--top", "-1"], 2, "whole number"),
        (["report", TRANSPOSE, "--kernel", "("], 2, "regular expression"),
        (["annotate", TRANSPOSE, "--source-map", "old"], 2, "OLD=NEW"),
        (["report", "no\x1b[2Jfile.wlp"], 1, "no\ufffd[2Jfile.wlp"),
        (["report", TRANSPOSE, "-o", "/dev/full"], 1, "No space left"),
        (["symbolize", TRANSPOSE], 1, "transpose.wlp"),
        (["symbolize", ROOT], 1, "directory"),
    ],
)
def test_a_mistake_gets_its_status_and_a_reason(args, status, message):
    done = run(*args)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    "args",
    [
        ["report", TRANSPOSE],
        ["diff", TRANSPOSE, TRANSPOSE],
        ["timeline", ROOT / "examples/recorded/solver_timeline.wlp"],
    ],
    ids=lambda args: args[0],
)
def test_the_extension_chooses_the_format_unless_the_flag_does(args, tmp_path):
    out = tmp_path / "out.json"
    output(*args, "-o", out)
    assert json.loads(out.read_text())["schema"] == 1
    output(*args, "-o", out, "--format", "text")
    assert out.read_text(encoding="utf-8") == output(*args)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.htm", "html"),
        ("A.HTML", "html"),
        ("a.Csv", "csv"),
        ("a.md", "markdown"),
        ("a.sarif.json", "sarif"),
        ("a.log", "text"),
        ("a.1", "text"),
    ],
)
def test_an_extension_counts_in_any_case_and_spelling(name, form, tmp_path):
    output("report", TRANSPOSE, "-o", tmp_path / name)
    assert (tmp_path / name).read_text("utf-8") == output("report", TRANSPOSE, "--format", form)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["report", TRANSPOSE, "-o", "a.pdf"], "a.pdf gets plain text"),
        (["diff", TRANSPOSE, TRANSPOSE, "-o", "a.csv"], "a.csv gets plain text"),
        (["annotate", TRANSPOSE, "-o", "a.html"], "a.html gets plain text"),
        (["merge", TRANSPOSE, "-o", "a.html"], "a.html gets a recording"),
    ],
)
def test_a_name_that_promises_another_format_gets_a_warning(args, message, tmp_path):
    done = run(*args, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (0, True)


def in_shell(script):
    """Runs `script` with the command as $0, and the recording of transpose as $1."""
    command = ["bash", "-c", script, WARPLINE, TRANSPOSE]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "script",
    ['cat "$1" | "$0" report -', 'cat "$1" | "$0" report /dev/stdin', '"$0" report <(cat "$1")'],
)
def test_a_recording_may_come_through_a_pipe(script):
    assert in_shell(script).stdout == output("report", TRANSPOSE)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("yes", "not a warpline recording"),
        ('head -c 5000 "$1"', "cut short"),
        ('cat "$1" "$1"', "more data follows"),
        # Bytes 28 to 31 hold the number of pages.
        ('{ head -c 28 "$1"; printf 9999; tail -c +33 "$1"; }', "limit of 1 GiB for a pipe"),
    ],
)
def test_a_pipe_that_holds_no_whole_recording_is_refused(source, message):
    done = in_shell(f'{source} | "$0" report -')
    assert (done.returncode, message in done.stderr) == (1, True)


def test_a_diff_with_no_kernel_in_common_states_no_noise():
    text = output("diff", TRANSPOSE, ROOT / "examples/recorded/divergence.wlp")
    assert re.fullmatch(r"GPU time .* · [-+][\d.]+%", text.splitlines()[0])


def altered(recording, path, sql):
    with contextlib.closing(sqlite3.connect(shutil.copy(recording, path))) as copy, copy:
        copy.execute(sql)
    return path


def test_a_report_never_replaces_a_recording(tmp_path):
    copy = Path(shutil.copy(TRANSPOSE, tmp_path / "é b.wlp"))
    for source in (copy, SOLVER):
        assert run("report", source, "-o", copy).returncode == 1
        assert copy.read_bytes() == TRANSPOSE.read_bytes()
    newer = altered(TRANSPOSE, tmp_path / "newer.wlp", "PRAGMA user_version = 999")
    assert run("report", SOLVER, "-o", newer).returncode == 1


def test_merge_with_its_output_left_out_loses_no_rank(tmp_path):
    first = altered(TRANSPOSE, tmp_path / "0.wlp", "UPDATE processes SET rank = 0")
    second = altered(SOLVER, tmp_path / "1.wlp", "UPDATE processes SET rank = 1")
    before = first.read_bytes()
    assert run("merge", "-o", first, second).returncode == 1
    assert first.read_bytes() == before
    output("merge", first, second, "-o", first)
    assert [process["rank"] for process in report(first)["processes"]] == [0, 1]


def test_a_filter_leaves_the_overall_speedup_as_it_is():
    def findings(*args):
        kernels = report(SOLVER, *args)["kernels"]
        return next(each["findings"] for each in kernels if "DotWith" in each["name"])

    assert findings()
    assert findings("--kernel", "DotWith") == findings()


def test_every_format_keeps_the_line_that_caused_the_most():
    assert [line["line"] for line in report(TRANSPOSE, "--top", "1")["kernels"][0]["lines"]] == [17]
    rows = csv.DictReader(io.StringIO(output("report", TRANSPOSE, "--top", "1", "--format", "csv")))
    assert [row["line"] for row in rows] == ["17"]


@pytest.fixture(
    params=[
        "UPDATE processes SET complete = 0",
        "INSERT INTO problems VALUES ('run_unfinished', 'Partial: see x.parts-1.')",
    ],
    ids=["killed program", "killed command"],
)
def partial(request, tmp_path):
    return altered(TRANSPOSE, tmp_path / "partial.wlp", request.param)


@pytest.mark.parametrize("form", ["csv", "folded", "pprof"])
def test_an_export_with_no_place_for_warnings_prints_them(partial, form):
    done = run("report", partial, "--format", form, "-o", partial.with_suffix(".out"))
    assert done.returncode == 0
    assert "partial" in done.stderr.lower()


def test_a_partial_recording_says_so_and_passes_no_gate(partial):
    whole = partial.with_name("whole.wlp")
    output("merge", partial, "-o", whole)
    assert (report(whole)["partial"], report(whole)["lost_samples"]) == (True, None)
    assert "parts-" not in output("report", whole)
    done = run("diff", TRANSPOSE, whole, "--fail-over", "5")
    assert (done.returncode, "incomplete" in done.stderr) == (1, True)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
@pytest.mark.parametrize("name", ["a b.cu", "größe.cu", "é/矩阵.cu", "🙂.cu", "é/251.cu"])
def test_symbolize_gives_the_inline_chain_innermost_first(tmp_path, name):
    source = tmp_path / name
    source.parent.mkdir(exist_ok=True)
    source.write_text(
        "__device__ __forceinline__ void Put(float* p) { *p = 1; }\n"
        'extern "C" __global__ void Kernel(float* p) {\n'
        "  Put(p);\n"
        "}\n"
    )
    cubin = tmp_path / "a.cubin"
    subprocess.run(["nvcc", "-cubin", "-lineinfo", "-arch=sm_90", source, "-o", cubin], check=True)
    entries = json.loads(output("symbolize", cubin, "--format", "json"))
    assert [(one["function"], one["pc"]) for one in entries] == [
        ("Kernel", 16 * i) for i in range(len(entries))
    ]
    chains = [[(frame["file"], frame["line"]) for frame in one["frames"]] for one in entries]
    assert [(str(source), 1), (str(source), 3)] in chains
    assert f"inlined at {source}:3  Kernel" in output("symbolize", cubin)
    assert in_shell(f'"$0" symbolize <(cat {cubin})').stdout == output("symbolize", cubin)
    output("symbolize", cubin, "-o", tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text()) == entries


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("rep", "report"),
        ("emulate --gr", "--grid"),
        ("report --form", "--format"),
        ("report --format h", "html"),
        ("run -- x --", ""),
    ],
)
def test_bash_completes(words, offered):
    script = output("completion", "bash") + (
        "COMP_WORDS=(warpline $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _warpline\n"
        'echo "${COMPREPLY[*]}"'
    )
    assert subprocess.check_output(["bash", "-c", script, "-", words], text=True).strip() == offered


def test_every_command_has_help_with_examples():
    assert re.fullmatch(r"warpline \d+\.\d+\.\d+\n", output("--version"))
    commands = re.findall(r"(?m)^  (\w+)  ", output("--help").split("Commands:")[1])
    assert {"report", "annotate", "emulate", "symbolize"} <= set(commands)
    for command in commands:
        assert "Examples:" in output(command, "--help")


def test_merge_does_not_take_a_dash_for_a_file(tmp_path):
    recording = ROOT / "examples/recorded/transpose.wlp"
    done = run("merge", recording, "-o", "-", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
