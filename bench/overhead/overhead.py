#!/usr/bin/env python3
"""Measures what warpline costs a program on the GPU, beside Nsight Compute and Proton.

Each row runs one workload in several ways, the first usually native, round after round. Every
figure is set against the first way's in its own round, and printed as median (lowest to highest).
"""

import argparse
import json
import operator
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

EXAMPLES = ("transpose", "bank_conflicts", "divergence", "solver")

Figures = dict[str, float]  # What one run measured, by name.


@dataclass
class Variant:
    """A way to run the workload."""

    name: str
    command: list[str]
    rounds: int


@dataclass
class Measure:
    figure: str
    compare: Callable[[float, float], float]  # Of a variant's figure and the native one.
    form: str
    target: str = ""


@dataclass
class Row:
    variants: list[Variant]  # The first is the one that the others are set against.
    measures: list[Measure]


def ratio(figure: str, target: str = "") -> Measure:
    return Measure(figure, operator.truediv, "{:.3f}x", target)


def added(figure: str, target: str) -> Measure:
    return Measure(figure, operator.sub, "{:+.3f}", target)


def make_rows(programs: Path) -> dict[str, Row]:
    def workload(*arguments: str) -> list[str]:
        return [str(programs / "overhead_workloads"), *arguments]

    def warpline(command: list[str], *flags: str) -> list[str]:
        return [str(programs / "warpline"), "run", "-o", "run.wlp", *flags, "--", *command]

    def dormant(command: list[str]) -> list[str]:
        return [str(programs / "warpline"), "run", "--start", "attach", "--", *command]

    def after_attach(command: list[str]) -> list[str]:
        attach = f"{shlex.quote(str(programs / 'warpline'))} attach $PPID --seconds 0.3 -o run.wlp"
        return ["env", f"BEFORE_MEASURING={attach}", *dormant(command)]

    def modes(command: list[str], rounds: int, lesser_rounds: int) -> list[Variant]:
        return [
            Variant("native", command, rounds),
            Variant("lines", warpline(command), rounds),
            Variant("timeline", warpline(command, "--collect", "timeline"), lesser_rounds),
            Variant("samples", warpline(command, "--collect", "samples"), lesser_rounds),
        ]

    def emulation(command: list[str], seconds: str, megabytes: str) -> Row:
        uncounted = Variant("uncounted", warpline(command, "--count", "none"), 3)
        return Row(
            [uncounted, Variant("lines", warpline(command), 3)],
            [added("wall_s", seconds), added("peak_mb", megabytes)],
        )

    ncu = ["ncu", "--clock-control", "none", "--section", "SourceCounters", "--kernel-id"]
    floor = ["env", f"CUDA_INJECTION64_PATH={programs / 'overhead_floor.so'}"]
    sampling_floor = [*floor, "FLOOR_SAMPLES=1"]
    launches, six, busy = (
        workload("launches_beside_twin", "300000"),
        workload("six_kernels"),
        workload("busy", "1000"),
    )
    # On different cores, twins differ by more than a dormant warpline costs.
    one_core = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    few_launches = workload("launches_beside_twin", "60000")
    modules = workload("modules", "200")
    step = [sys.executable, str(Path(__file__).resolve().with_name("train_step.py"))]
    steady = [ratio(f"{name}_ns", "1.01x") for name in ("copy", "fma", "streams", "graph")]
    return {
        "steady": Row(modes(workload("steady"), 3, 2), [*steady, ratio("streams_at_once")]),
        "warm_once": Row(
            modes(workload("warm_once", "100"), 3, 1),
            [ratio(f"{name}_ns", "1.03x") for name in ("copy", "fma", "gather")],
        ),
        **{
            name: emulation([str(programs / name), "--no-profile"], "0.05", "") for name in EXAMPLES
        },
        "many_kernels": emulation(workload("many_kernels"), "1", "100"),
        "launches": Row(
            [
                *modes(launches, 3, 1),
                Variant("floor", floor + launches, 3),
                Variant("floor_on", sampling_floor + launches, 3),
                Variant("no_callers", warpline(launches, "--no-callers"), 3),
                Variant("filtered", warpline(launches, "--kernel", "Spin"), 3),
                # A tenth as many, since they are so slow; the figure is for one launch.
                Variant("ncu", [*ncu, "::Spin:1", *workload("launches", "30000")], 1),
            ],
            [
                ratio("against_twin", "1.35x, filtered 1.20x"),
                ratio("launch_ns"),
            ],
        ),
        "dormant": Row(
            [
                Variant("native", one_core + few_launches, 7),
                Variant("dormant", one_core + dormant(few_launches), 7),
                Variant("detached", one_core + after_attach(few_launches), 7),
            ],
            [ratio("against_twin", "1.01x, here for dormant and detached")],
        ),
        "short": Row(
            [
                *modes(six, 3, 1),
                Variant("floor_on", sampling_floor + six, 3),
                Variant("ncu", [*ncu, ":::1", *six], 1),
            ],
            [added("wall_s", "1/12 of ncu's")],
        ),
        "first_launch": Row(modes(workload("first_launch"), 3, 1), [ratio("first_ns", "1.1x")]),
        "modules": Row(
            [*modes(modules, 3, 1), Variant("floor_on", sampling_floor + modules, 3)],
            [added("module_ms", "0.3")],
        ),
        "footprint": Row(
            [
                *modes(busy, 1, 1),
                Variant("floor_on", sampling_floor + busy, 1),
                Variant("dormant", dormant(busy), 1),
                Variant("lines_10x", warpline(workload("busy", "10000")), 1),
            ],
            [added("memory_mb", "250, also for 10x as long"), added("cores", "0.2")],
        ),
        "torch": Row(
            [
                *modes(step, 3, 1),
                Variant("floor_on", sampling_floor + step, 3),
                Variant("no_callers", warpline(step, "--no-callers"), 3),
                Variant("stacks", [*step, "stacks"], 1),
                Variant("proton", [*step, "proton"], 1),
            ],
            [
                ratio("step_ns", "1.03x"),
                ratio("host_ns"),
                ratio("small_step_ns"),
                ratio("small_against_twin"),
            ],
        ),
    }


def measure_command(command: list[str], folder: str) -> Figures:
    """What it says as NAME=VALUE, its wall time, and the peak memory of its largest process."""
    command = ["timeout", "--signal", "KILL", "60", *command]  # With its children.
    out, err = Path(folder, "out"), Path(folder, "err")
    with out.open("w") as stdout, err.open("w") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        figures = {"wall_s": time.perf_counter() - start, "peak_mb": usage.ru_maxrss * 1024 / 1e6}
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command, stderr=err.read_text())
    said = re.findall(r"(?m)^(\w+)=(.+)$", out.read_text())
    return figures | {name: float(value) for name, value in said}


def run(variant: Variant, programs: Path) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        figures = measure_command(variant.command, folder)
        if any(word.endswith("run.wlp") for word in variant.command):
            report = [str(programs / "warpline"), "report", "run.wlp", "--format", "json"]
            kernels = json.loads(subprocess.check_output(report, cwd=folder, timeout=60))["kernels"]
            figures["samples"] = sum(kernel["samples"] for kernel in kernels)
            figures["counted"] = sum(kernel["counts_source"] is not None for kernel in kernels)
    # A tool that did not run costs nothing.
    if figures.get("samples") == 0 or (variant.name.startswith("floor") and "floor" not in figures):
        raise ValueError("it collected nothing")
    return figures


def run_rounds(row: Row, programs: Path) -> list[dict[str, Figures]]:
    rounds: list[dict[str, Figures]] = []
    for number in range(max(variant.rounds for variant in row.variants)):
        rounds.append({})
        # Every other round runs backwards, so that drift favours no variant.
        for variant in row.variants[:: -1 if number % 2 else 1]:
            if number >= variant.rounds:
                continue
            try:
                rounds[-1][variant.name] = run(variant, programs)
                print(variant.name, rounds[-1][variant.name], file=sys.stderr, flush=True)
            except (subprocess.SubprocessError, ValueError) as error:
                variant.rounds = 0
                detail = getattr(error, "stderr", None) or ""
                print(f"{variant.name} failed: {str(error)[-100:]} {detail[-400:]}", flush=True)
    return rounds


def spread(values: list[float], form: str) -> str:
    text = form.format(statistics.median(values))
    if len(values) == 1:
        return f"{text} (one run)"
    return f"{text} ({form.format(min(values))} to {form.format(max(values))}, {len(values)} runs)"


def print_row(row: Row, rounds: list[dict[str, Figures]]) -> None:
    base = row.variants[0].name
    rounds = [each for each in rounds if base in each]
    for measure in row.measures if rounds else []:
        usual = spread([each[base][measure.figure] for each in rounds], "{:,.2f}")
        target = f"; target for lines at most {measure.target}" if measure.target else ""
        print(f"  {measure.figure}: {base} {usual}{target}")
        for variant in row.variants[1:]:
            values = [
                measure.compare(each[variant.name][measure.figure], each[base][measure.figure])
                for each in rounds
                if measure.figure in each.get(variant.name, {})
            ]
            if values:
                print(f"    {variant.name:<10} {spread(values, measure.form)}")
    if counted := [each["lines"]["counted"] for each in rounds if "lines" in each]:
        print(f"  lines counted {spread(counted, '{:.0f}')} kernels")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="holds bin/warpline and bin/overhead_*")
    parser.add_argument("rows", nargs="*", help="those to run; docs/overhead.md lists them")
    parser.add_argument("--rounds", type=int, help="of every variant; the default is up to 3")
    parser.add_argument("--only", help="the variants to run beside the first, such as lines,floor")
    parser.add_argument("--json", type=Path, help="where to keep the figures of every run")
    arguments = parser.parse_args()
    programs = arguments.build.resolve() / "bin"
    rows = make_rows(programs)
    if unknown := set(arguments.rows) - rows.keys():
        parser.error(f"there is no row {unknown.pop()}")

    results = {}
    failed = False
    for name in arguments.rows or rows:
        row = rows[name]
        if arguments.only:
            wanted = [row.variants[0].name, *arguments.only.split(",")]
            row.variants = [variant for variant in row.variants if variant.name in wanted]
        for variant in row.variants:
            variant.rounds = arguments.rounds or variant.rounds
        print(name, flush=True)
        start = time.monotonic()
        results[name] = run_rounds(row, programs)
        print_row(row, results[name])
        print(f"  took {time.monotonic() - start:.0f} s", flush=True)
        failed |= any(variant.rounds == 0 for variant in row.variants)
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
