#!/usr/bin/env python3
"""Holds modelled and measured traffic against Nsight Compute's, for the programs of a manifest.

FOLDER must have the recordings of public.py, which also describes the manifest. With --record this
runs each program with `warpline run --counters` and under `ncu`, which needs a GPU.
"""

import argparse
import csv
import shlex
import statistics
import subprocess
import tomllib
from collections import Counter
from pathlib import Path

from public import Json, read_kernels

DRAM = ["dram__bytes_read.sum", "dram__bytes_write.sum"]
L2 = "lts__t_sectors_srcunit_tex.sum"
TENSOR = "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"
TIME = "gpu__time_duration.sum"
FIELDS = ["dram_bytes_per_second", "l2_bytes_per_second", "tensor_utilization"]
LEAST_SAMPLES = 1000
LEAST_GB_PER_SECOND = 50  # Less is mostly a matter of what the cache held before.
Amounts = dict[str, float | None]  # Of one launch, by field: bytes, or seconds of the tensor cores.


def record(warpline: Path, manifest: Path, program: Json, folder: Path) -> None:
    name = program["name"]
    counters = [
        str(warpline),
        "run",
        "--quiet",
        "--counters",
        "-o",
        f"{folder}/{name}.counters.wlp",
    ]
    # The third launch of each kernel finds the caches as the later ones do.
    options = f"""--clock-control none --cache-control none --kernel-name-base mangled
        --kernel-id :::3 --print-kernel-base mangled --print-units base --csv --page raw
        --metrics {",".join([*DRAM, L2, TENSOR, TIME])}"""
    ncu = ["ncu", *options.split(), "--log-file", f"{folder}/{name}.csv"]
    for tool in ([*counters, "--"], ncu):
        subprocess.run([*tool, *shlex.split(program["command"])], cwd=manifest.parent, check=False)


def read_ncu(path: Path) -> dict[str, Amounts]:
    lines = [line for line in path.read_text().splitlines() if line.startswith('"')]
    kernels: dict[str, Amounts] = {}
    for row in list(csv.DictReader(lines))[1:]:  # The first has the units.
        value = {key: float(row[key].replace(",", "")) for key in [*DRAM, L2, TENSOR, TIME]}
        if value[TENSOR] < 10:  # Some moves of constants take the tensor pipe.
            value[TENSOR] = 0
        dram = sum(value[key] for key in DRAM)
        if dram < LEAST_GB_PER_SECOND * value[TIME]:
            dram = 0
        tensor = value[TENSOR] / 100 * value[TIME] / 1e9
        kernels[row["Kernel Name"]] = dict(zip(FIELDS, [dram, 32 * value[L2], tensor], strict=True))
    return kernels


def read_warpline(warpline: Path, recording: Path, source: str) -> dict[str, Amounts]:
    kernels = read_kernels(warpline, recording) if recording.exists() else []
    names = Counter(each["mangled_name"] for each in kernels)
    return {
        each["mangled_name"]: {
            field: each[field] * each["time_ns"] / each["launches"] / 1e9
            if each[field] is not None and each["traffic_source"] == source
            else None
            for field in FIELDS
        }
        for each in kernels
        if each["samples"] >= LEAST_SAMPLES
        and names[each["mangled_name"]] == 1
        and len(each["shapes"] or []) <= 1
    }


def print_row(what: str, errors: dict[str, float | None], tolerance: float) -> None:
    known = {name: error for name, error in errors.items() if error is not None}
    if not known:
        print(f"| {what} | {len(errors)} | 0 | | | |")
        return
    within = sum(abs(error) <= tolerance for error in known.values())
    median = statistics.median(map(abs, known.values()))
    worst = max(known, key=lambda name: abs(known[name]))
    print(
        f"| {what} | {len(errors)} | {len(known)} | {within} within {tolerance:.0%} |"
        f" {median:.1%} | {known[worst]:+.0%}, {worst[:40]} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpline", type=Path, help="the warpline command")
    parser.add_argument("manifest", type=Path)
    parser.add_argument("folder", type=Path, help="for the recordings")
    parser.add_argument("--record", action="store_true", help="run the programs first")
    arguments = parser.parse_args()
    warpline, folder = arguments.warpline.resolve(), arguments.folder.resolve()
    programs = tomllib.loads(arguments.manifest.read_text(encoding="utf-8-sig"))["program"]
    for program in programs if arguments.record else ():
        record(warpline, arguments.manifest, program, folder)

    print("| Figure | Kernels | Known | Near | Median error | Worst |\n|---|--:|--:|--:|--:|---|")
    for source, suffix, tolerance in [("model", "", 0.15), ("hardware", ".counters", 0.05)]:
        errors: dict[str, dict[str, float | None]] = {field: {} for field in FIELDS}
        for name in (program["name"] for program in programs):
            theirs = read_ncu(folder / f"{name}.csv")
            ours = read_warpline(warpline, folder / f"{name}{suffix}.wlp", source)
            for kernel in sorted(ours.keys() & theirs.keys()):
                for field in FIELDS:
                    found, truth = ours[kernel][field], theirs[kernel][field]
                    if truth:
                        errors[field][kernel] = None if found is None else found / truth - 1
        for field in FIELDS:
            print_row(f"`{field}`, {source}", errors[field], tolerance)


if __name__ == "__main__":
    main()
