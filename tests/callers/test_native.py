"""The callers of a C++ program, from the launch to each kind of report."""

import gzip
import json
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("host_program.cc")


def line(marker):
    lines = SOURCE.read_text().splitlines()
    (number,) = (i for i, text in enumerate(lines, 1) if text.endswith(f"// {marker}"))
    return number


def scale(profile):
    return next(kernel for kernel in profile["kernels"] if kernel["name"] == "scale")


def by_line(profile):
    return {each["frames"][0]["line"]: each for each in scale(profile)["callers"]}


def total(profile, marker, field):
    callers = scale(profile)["callers"]
    return sum(each[field] for each in callers if each["frames"][0]["line"] == line(marker))


@pytest.mark.parametrize("mode", ["lines", "timeline", "samples"])
def test_each_line_has_its_launches_and_inline_chain(runner, mode):
    profile = runner.profile(runner.program("lines"), "--collect", mode)
    callers = by_line(profile)
    assert {key: each["launches"] for key, each in callers.items()} == {
        line("often"): 30,
        line("inlined"): 10,
    }
    frames = callers[line("inlined")]["frames"]
    assert [(each["function"], each["line"]) for each in frames if each["user_code"]] == [
        ("Inlined", line("inlined")),
        ("Lines", line("seldom")),
        ("main", line("main")),
    ]
    assert frames[0]["file"] == str(SOURCE)
    assert sum(each["time_ns"] for each in callers.values()) == scale(profile)["time_ns"]


def test_without_debug_information_functions_are_named(runner):
    profile = runner.profile(runner.program("lines", "plain"))
    (caller,) = scale(profile)["callers"]
    assert [(each["function"], each["line"]) for each in caller["frames"]] == [
        ("Lines", None),
        ("main", None),
    ]
    assert not caller["apportioned"]
    assert "no_host_symbols" not in [each["code"] for each in profile["warnings"]]
    assert "compiled with -g" in runner.warpline("report", "run.wlp", "--by", "caller")


def test_only_calling_lines_are_embedded(runner):
    runner.profile(runner.program("lines"))
    recording = (runner.folder / "run.wlp").read_bytes()
    assert b"// often" in recording
    assert b"hunter2" not in recording

    runner.profile(runner.program("lines"), "--no-sources")
    assert b"// often" not in (runner.folder / "run.wlp").read_bytes()


def test_callers_can_be_switched_off(runner):
    profile = runner.profile(runner.program("lines"), "--no-callers")
    assert scale(profile)["callers"] == profile["callers"] == []
    assert "No caller is known" in runner.warpline("report", "run.wlp", "--by", "caller")


def test_a_stripped_program_is_named_and_told_once_how_to_get_lines(runner, tmp_path):
    program, *arguments = runner.program("lines", "plain")
    runner.run("strip", "-o", tmp_path / "bare", program)
    build = program.parents[2]
    libraries = f"LD_LIBRARY_PATH={build}/lib:{build}/tests/fake_cuda"
    profile = runner.profile(["env", libraries, tmp_path / "bare", *arguments])
    assert scale(profile)["callers"][0]["frames"][0]["function"].startswith("bare+0x")
    (note,) = (each for each in profile["warnings"] if each["code"] == "no_host_symbols")
    assert "no symbols in bare," in note["message"]


def test_many_launches_are_sampled_fairly(runner):
    profile = runner.profile(runner.program("many"))
    assert total(profile, "first of four", "launches") == pytest.approx(10_000, rel=0.1)
    assert total(profile, "three of four", "launches") == pytest.approx(30_000, rel=0.05)
    assert sum(each["launches_seen"] for each in scale(profile)["callers"]) < 8000


@pytest.mark.parametrize(("mode", "apportioned"), [("lines", True), ("timeline", False)])
def test_callers_that_give_the_same_shape_different_work(runner, mode, apportioned):
    profile = runner.profile(runner.program("uneven"), "--collect", mode)
    ratio = total(profile, "heavy", "time_ns") / total(profile, "light", "time_ns")
    assert ratio == pytest.approx(9, rel=0.1)
    assert by_line(profile)[line("heavy")]["apportioned"] == apportioned
    assert ("≈" in runner.warpline("report", "run.wlp", "--by", "caller")) == apportioned


def test_ranges_nest_by_domain_and_numbered_ones_are_joined(runner):
    profile = runner.profile(runner.program("ranges"))
    paths = {tuple(each["ranges"]) for each in scale(profile)["callers"]}
    assert {(), ("outer",), ("outer", "café", "registered"), ("outer", "registered")} < paths
    launches = {each["name"]: each["launches"] for each in profile["ranges"]}
    assert len(launches) == 3 + 100 + 1
    assert [launches[name] for name in ("outer", "café", "step 99", "step #")] == [3, 1, 1, 50]
    assert "level -2" in runner.output  # As NVTX says without a tool.
    assert "step #" in runner.warpline("report", "run.wlp", "--by", "range")


@pytest.mark.parametrize("mode", ["lines", "timeline"])
def test_nodes_keep_the_callers_that_made_them_before_the_start(runner, mode):
    profile = runner.profile(runner.program("graph"), "--start", "manual", "--collect", mode)
    found = {
        (each["frames"][0]["line"], *each["ranges"]): each["launches"]
        for each in scale(profile)["callers"]
    }
    assert found == {
        (line("captured"), "layer"): 2,
        (line("captured"), "replay", "layer"): 5,
        (line("by hand"),): 2,
        (line("by hand"), "replay"): 5,
    }


def test_operator_and_autograd_node(runner):
    (caller,) = scale(runner.profile(runner.program("backward", "plain")))["callers"]
    assert (caller["operator"], caller["autograd_node"]) == ("aten::add_", "MulBackward0")


def test_the_api_has_callers_and_ranges(runner):
    profile = json.loads(runner.run(*runner.program("api")).stderr)
    caller = by_line(profile)[line("often")]
    assert (caller["launches"], caller["range"]) == (30, "before the start")
    assert caller["frames"][0]["text"].endswith("// often")


def test_reports_run_from_main_to_the_device_line(runner):
    profile = runner.profile(runner.program("lines"))
    name = SOURCE.name
    rows = runner.warpline("report", "run.wlp", "--format", "folded").splitlines()
    assert sum(int(row.split()[-1]) for row in rows) == profile["time_ns"]
    start = f"main;{name}:{line('main')};Lines;{name}:{line('often')};scale"
    often = [row for row in rows if row.startswith(start)]
    assert all("kernels.cu:" in row for row in often)
    assert sum(int(row.split()[-1]) for row in often) == pytest.approx(
        total(profile, "often", "time_ns"), abs=2
    )

    runner.warpline("report", "run.wlp", "-o", "run.pprof")
    assert b"Inlined" in gzip.decompress((runner.folder / "run.pprof").read_bytes())

    ranking = runner.warpline("report", "run.wlp", "--by", "caller")
    assert ranking.index(f":{line('often')} in Lines") < ranking.index("in Inlined")
    listing = runner.warpline("annotate", "run.wlp")
    assert f"{line('seldom')}  if (i % 3 == 0) Inlined();" in listing


def test_a_merge_adds_the_callers_of_processes(runner):
    for name in ("a.wlp", "b.wlp"):
        runner.profile(runner.program("lines"), name=name)
    runner.warpline("merge", "a.wlp", "b.wlp", "-o", "both.wlp")
    both = json.loads(runner.warpline("report", "both.wlp", "--format", "json"))
    caller = by_line(both)[line("often")]
    assert caller["launches"] == 60
    assert caller["frames"][0]["text"].endswith("// often")
