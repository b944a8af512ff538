#!/usr/bin/env python3
"""Compares the kernel times of `lines` mode with the trace's, for a program that repeats its work.

It runs the program once in each mode, and keeps both recordings in FOLDER. Without a command, it
compares the recordings that are already there, which needs no GPU.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

MODES = ("lines", "timeline")
FEWEST_SAMPLES = 2000
TOLERANCE = 0.1


def read_kernels(warpline: Path, recording: Path) -> dict[str, dict[str, Any]]:
    output = subprocess.check_output([warpline, "report", recording, "--format", "json"])
    kernels = json.loads(output)["kernels"]
    return {kernel["mangled_name"]: kernel for kernel in kernels if kernel["launches"]}


def compare(warpline: Path, folder: Path) -> None:
    ours, traced = (read_kernels(warpline, folder / f"{mode}.wlp") for mode in MODES)
    errors: list[tuple[float, float]] = []
    print(f"{'Kernel':<50} {'Trace, ns':>10} {'Off by':>7} {'Stated':>7}  Source")
    for name, kernel in ours.items():
        if name not in traced or kernel["samples"] < FEWEST_SAMPLES:
            continue
        true_ns = traced[name]["time_ns"] / traced[name]["launches"]
        error = kernel["time_ns"] / kernel["launches"] / true_ns - 1
        stated = kernel["time_error"] or 0
        errors.append((abs(error), stated))
        print(
            f"{kernel['short_name'][:50]:<50} {true_ns:>10,.0f} {error:>+7.1%} {stated:>7.1%}"
            f"  {kernel['time_source']}"
        )
    print(
        f"Of {len(errors)} kernels with {FEWEST_SAMPLES:,} samples,"
        f" {sum(error <= TOLERANCE for error, _ in errors)} are within {TOLERANCE:.0%}"
        f" and {sum(error <= 2 * stated for error, stated in errors)} within two standard errors."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="holds bin/warpline")
    parser.add_argument("folder", type=Path, help="for the recordings")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the program and its arguments")
    arguments = parser.parse_args()
    warpline = arguments.build.resolve() / "bin/warpline"
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for mode in MODES if arguments.command else ():
        flags = ["--quiet", "--collect", mode, "-o", arguments.folder / f"{mode}.wlp"]
        subprocess.run([warpline, "run", *flags, "--", *arguments.command], check=True)
    compare(warpline, arguments.folder)


if __name__ == "__main__":
    main()
