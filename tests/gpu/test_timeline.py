"""The timeline agrees with what programs measure of themselves."""

import contextlib
import json
import os
import re
import shutil
import sqlite3

from profiles import MICROSECOND, MILLISECOND, kernel


def timeline(gpu, name="run"):
    """The timeline in NAME.wlp, and the summary of its one GPU."""
    found = json.loads(gpu.read("timeline", name, "--format", "json", "--top", "200"))
    return found, found["processes"][0]["gpus"][0]


def test_planted_gaps_are_found(gpu):
    process, _ = gpu.profile("gpu_scenarios planted_gaps", "--collect", "timeline")
    found, summary = timeline(gpu)
    for after, cause in (
        ("AfterShortSleep", "host"),
        ("AfterMediumSleep", "host"),
        ("AfterLongSleep", "host"),
        ("AfterCopy", "copy"),
        ("AfterWait", "dependency"),
    ):
        own = process.said[after]
        gaps = [(g["cause"], g["duration_ns"]) for g in found["gaps"] if g["after"] == after]
        # On a slow host, the time from the copy's end to the next launch is a gap of its own.
        longest_copy = next(g for g in found["gaps"] if g["cause"] == "copy")
        if cause == "copy" and gaps and longest_copy["after"] is None:
            gaps[0] = (cause, longest_copy["duration_ns"] + gaps[0][1])
        allowed = max(0.05 * own, 20 * MICROSECOND)
        right = gaps and gaps[0][0] == cause and abs(gaps[0][1] - own) <= allowed
        gpu.check(right, f"{after} {gaps} for {own}")
    gpu.equal("clock errors", summary["clock_errors"], [])


def test_two_streams_overlap_as_they_do_natively(gpu):
    native = gpu.run("gpu_scenarios two_streams").said
    process, profile = gpu.profile("gpu_scenarios two_streams", "--collect", "timeline")
    _, summary = timeline(gpu)
    gpu.near("span against native", process.said["span_ns"], native["span_ns"], 0.02)
    planned = 25 * (300 + 200) * MICROSECOND
    gpu.near("kernel time", kernel(profile, "Stamped")["time_ns"], planned, 0.02)
    gpu.near("overlap", summary["kernel_overlap_ns"], process.said["overlap_ns"], 0.05)
    # A kernel reads the clock only once it runs, so its own gap is the longer.
    usual, own = summary["usual_gap_ns"], process.said["median_gap_ns"]
    text = f"usual gap {usual}, own {own}, native {native['median_gap_ns']}"
    gpu.check(usual is not None and usual <= own + MICROSECOND < 20 * MICROSECOND, text)


def test_synchronous_loop_shows_no_overlap_and_skew_is_flagged(gpu):
    seconds = int(os.environ.get("WARPLINE_TEST_LOOP_SECONDS", "2"))
    command = f"gpu_cublas synchronous_loop {seconds}"
    process, profile = gpu.profile(command, "--collect", "timeline", extra_seconds=15 + seconds)
    gpu.equal("rounds", kernel(profile, "FillRandomly")["launches"], process.said["rounds"])

    def overlap_and_errors(name):
        _, summary = timeline(gpu, name)
        overlap = summary["kernel_overlap_ns"] + summary["copy_overlap_ns"]
        return overlap, [(e["kind"], e["count"], e["largest_ns"]) for e in summary["clock_errors"]]

    def largest(errors):
        return max((size for _, _, size in errors), default=0)

    # On some machines the clocks drift apart by 20 µs a second, which is rightly reported.
    overlap, errors = overlap_and_errors("run")
    drift = 30 * MICROSECOND * seconds
    gpu.check(overlap == 0 and largest(errors) < drift, f"overlap {overlap}, {errors}")

    skewed = shutil.copy(gpu.folder / "run.wlp", gpu.folder / "skewed.wlp")
    with contextlib.closing(sqlite3.connect(skewed)) as recording, recording:
        recording.execute(
            "UPDATE activities SET start_ns = start_ns - :skew, end_ns = end_ns - :skew"
            " WHERE kind = :copy",
            {"skew": MILLISECOND // 4, "copy": 1},
        )
    overlap, errors = overlap_and_errors("skewed")
    flagged = largest(errors) > 200 * MICROSECOND
    gpu.check(flagged and overlap == 0, f"skewed: overlap {overlap}, {errors}")
    skewed.unlink()


def test_many_launches_are_recorded_in_flat_memory(gpu):
    launches = int(os.environ.get("WARPLINE_TEST_LAUNCHES", "600000"))
    command = f"gpu_scenarios many_launches {launches}"
    try:
        process, profile = gpu.profile(
            command, "--collect", "timeline", extra_seconds=launches / 50_000
        )
        gpu.note(f"{process.seconds:.1f} s, {(gpu.folder / 'run.wlp').stat().st_size >> 20} MiB")
    finally:
        (gpu.folder / "run.wlp").unlink(missing_ok=True)  # Too large to keep.
    gpu.equal("launches", kernel(profile, "Increment")["launches"], launches)
    first, second = (process.said[f"{half}_half_bytes"] >> 20 for half in ("first", "second"))
    gpu.check(second - first < 32, f"at most {first} MiB in the first half, {second} in the second")


def test_check_overhead_states_the_slowdown(gpu):
    flags = ("--check-overhead", "--overhead-pairs", "2")
    process, profile = gpu.profile("gpu_scenarios spin 100", *flags, extra_seconds=10)
    gpu.equal("launches", kernel(profile, "Spin")["launches"], 100)
    statement = re.search(r".*\d\.\d+x.*native.*|.*native.*\d\.\d+x.*", process.err)
    gpu.check(statement, statement[0] if statement else process.err[-300:])
