"""Loaded profiles and comparisons, as objects and as records."""

import csv
import dataclasses
import io
import json
import pickle
import re
import types
import typing

import pytest
import warpline
from fake_gpu import CHECKOUT
from warpline import results

RECORDED = CHECKOUT / "examples/recorded"
RECORDINGS = sorted([*RECORDED.glob("*.wlp"), *CHECKOUT.glob("tests/recording/versions/*.wlp")])
each_recording = pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)


def assert_agrees(value, document, kind, where):
    """Checks that `document` is of the declared `kind`, and that `value` holds all of it."""
    arguments = typing.get_args(kind)
    if isinstance(kind, types.UnionType):
        if document is None:
            assert value is None, where
        else:
            assert_agrees(value, document, arguments[0], where)
    elif dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        assert set(document) == set(hints), f"Make warpline.results.{kind.__name__} like {where}."
        for name, hint in hints.items():
            assert_agrees(getattr(value, name), document[name], hint, f"{where}.{name}")
    elif typing.get_origin(kind) is list:
        for item, part in zip(value, document, strict=True):
            assert_agrees(item, part, arguments[0], f"{where}[]")
    elif typing.get_origin(kind) is dict:
        for name, part in document.items():
            assert_agrees(value[name], part, arguments[1], f"{where}[{name}]")
    else:
        assert type(document) in ((int, float) if kind is float else (kind,)), where
        assert value == document, where


@each_recording
def test_a_profiles_attributes_are_those_of_the_commands_json(path, command):
    document = json.loads(command("report", path, "--format", "json", "--instructions"))
    assert_agrees(warpline.load(path, instructions=True), document, results.Results, "profile")


def test_a_live_profiles_attributes_are_those_of_its_json(gpu):
    with warpline.profile(instructions=True, count_budget=3600) as profile:
        for kernel in ("scale", "strided", "scatter"):
            with warpline.range(kernel):
                gpu.launch(kernel)
    assert profile.callers and profile.ranges and profile.kernels[0].callers
    comparison = warpline.diff(profile, profile)
    assert comparison.records("caller")[0]["change"] == "unchanged"
    assert_agrees(comparison, json.loads(comparison.json()), results.Differences, "comparison")
    assert_agrees(profile, json.loads(profile.json()), results.Results, "profile")


def test_a_comparisons_attributes_are_those_of_the_commands_json(command):
    for old, new in (("transpose", "solver"), ("solver", "solver_timeline")):
        paths = RECORDED / f"{old}.wlp", RECORDED / f"{new}.wlp"
        comparison = warpline.diff(warpline.load(paths[0]), paths[1])
        document = json.loads(command("diff", *paths, "--format", "json"))
        assert_agrees(comparison, document, results.Differences, "comparison")
        assert comparison.text() == command("diff", *paths)
        assert comparison.markdown(source_root=RECORDED) == command(
            "diff", *paths, "--format=markdown", f"--source-root={RECORDED}"
        )
        assert comparison.text(by="caller") == command("diff", *paths, "--by=caller")
        pages = comparison.html(), command("diff", *paths, "--format", "html")
        assert len({re.sub(r'"(old|new)File":"[^"]*"', "", page) for page in pages}) == 1


def test_fields_that_no_recording_has_are_declared_too():
    writers = (CHECKOUT / "src/report/export" / name for name in ("json.cc", "diff_json.cc"))
    source = "".join(path.read_text() for path in writers)
    written = set(re.findall(r'(?:Field|Key)\((?:json, )?"(\w+)"', source))
    kinds = filter(dataclasses.is_dataclass, vars(results).values())
    declared = {field.name for kind in kinds for field in dataclasses.fields(kind)}
    assert len(written) > 100
    assert written - declared == set()


@each_recording
def test_records_of_lines_have_the_figures_of_the_csv(path, command):
    rows = csv.DictReader(io.StringIO(command("report", path, "--format", "csv")))
    records = warpline.load(path).records()
    for row, record in zip(rows, records, strict=True):
        assert list(record) == list(records[0])
        for name, value in record.items():
            column = name.removeprefix("counts_")
            if column in row and column != "function":
                assert row[column] == ("" if value is None else str(value)), name


def test_an_unknown_time_is_none_in_records(gpu):
    with warpline.profile(collect="samples", period=31) as profile:
        gpu.launch("scale")
    kernel = dataclasses.replace(profile.kernels[0], samples=0, time_ns=0, caused_ns=0, lines=[])
    (record,) = warpline._records.profile_records(types.SimpleNamespace(kernels=[kernel]), "line")
    assert (record["kernel"], record["line"], record["time_ns"]) == ("scale", None, None)


def test_pandas_takes_each_kind_of_record():
    frame = pytest.importorskip("pandas").DataFrame
    profile = warpline.load(RECORDED / "transpose.wlp")
    times = {kernel.short_name: kernel.time_ns for kernel in profile.kernels}
    for by in ("line", "kernel"):
        assert frame(profile.records(by)).groupby("kernel").time_ns.sum().to_dict() == times
    findings = frame(profile.records("finding"))
    assert findings.kind[0] == profile.kernels[0].findings[0].kind
    comparison = warpline.diff(profile, profile)
    for by in ("line", "kernel"):
        assert set(frame(comparison.records(by)).change) == {"unchanged"}
    with pytest.raises(warpline.Error, match="by takes one of"):
        profile.records("lines")


def test_load_takes_the_flags_of_report_and_several_files(command):
    paths = RECORDED / "transpose.wlp", RECORDED / "solver.wlp"
    profile = warpline.load(*paths, kernel="Naive|Dot", inline="leaf")
    flags = ["--kernel", "Naive|Dot", "--inline", "leaf"]
    assert profile.text(top=1, width=80) == command(
        "report", *paths, *flags, "--top=1", "--width=80"
    )
    assert profile.listing() == command("annotate", *paths, *flags)
    for write in (profile.markdown, profile.sarif):
        assert write(source_root=RECORDED.parent) == command(
            "report", *paths, *flags, "--format", write.__name__, "--source-root", RECORDED.parent
        )
    assert profile.html() == command("report", *paths, *flags, "--format", "html")
    assert profile.kernels[0].instructions is None
    assert "\x1b[" in profile.text(color=True)


def test_a_file_that_is_no_recording_is_an_error_that_names_it(tmp_path):
    (tmp_path / "é.wlp").write_text("hello")
    for name in ("é.wlp", "absent.wlp"):
        with pytest.raises(warpline.Error, match=name) as raised:
            warpline.load(tmp_path / name)
        assert pickle.loads(pickle.dumps(raised.value)).code == "load_failed"


def test_objects_are_easy_to_explore():
    profile = warpline.load(RECORDED / "solver.wlp")
    assert {"kernels", "save", "time_ns"} <= set(dir(profile))
    assert not hasattr(profile, "kernel")
    assert re.search(r"lines=\[\d+ x Line\]", repr(profile.kernels[0]))
    with pytest.raises(TypeError, match="Save the profile"):
        pickle.dumps(profile)
