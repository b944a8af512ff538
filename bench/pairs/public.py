#!/usr/bin/env python3
"""Holds warpline's advice against before-and-after pairs of other people's kernels.

A manifest is a TOML file that lists programs, and the kernels of theirs to judge:

    [[program]]
    name = "sgemm"                # of its recording
    command = "./sgemm"           # runs in the manifest's folder

    [[pair]]
    name = "SGEMM 1 to 2"
    program = "sgemm"
    before = "sgemm_naive"        # patterns that each match one kernel's name
    after = "sgemm_coalesced"
    kinds = ["uncoalesced_load"]  # the faults that the authors say they mended

    [[tuned]]
    name = "Copy"
    program = "sgemm"
    kernel = "copy"

With --record it first runs the programs, which needs a GPU. Otherwise it reads FOLDER's recordings.
"""

import argparse
import json
import re
import shlex
import statistics
import subprocess
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Json = dict[str, Any]
LEAST_GAIN = 1.03  # A fix that gains less on this GPU mends no fault there.
NEAR_LIMIT = 0.85


@dataclass
class Outcome:
    name: str
    measured: float
    top: str
    on_top: bool
    finding: Json | None  # The best that names the authors' fault, and has an estimate.

    @property
    def error(self) -> float | None:
        return self.finding["estimated_speedup"] / self.measured - 1 if self.finding else None

    @property
    def in_range(self) -> bool:
        low, high = self.finding["estimated_speedup_range"] if self.finding else (0, 0)
        return bool(low <= self.measured <= high)


@cache
def read_kernels(warpline: Path, recording: Path) -> list[Json]:
    output = subprocess.check_output([warpline, "report", recording, "--format", "json"])
    kernels: list[Json] = json.loads(output)["kernels"]
    return kernels


def find_kernel(warpline: Path, folder: Path, entry: Json, key: str) -> Json | None:
    kernels = read_kernels(warpline, folder / f"{entry['program']}.wlp")
    return next((each for each in kernels if re.search(entry[key], each["name"])), None)


def judge(pair: Json, before: Json, after: Json) -> Outcome:
    findings = before["findings"]
    named = [f for f in findings if f["kind"] in pair["kinds"] and f["estimated_speedup"]]
    return Outcome(
        name=pair["name"],
        measured=before["time_ns"] / before["launches"] / (after["time_ns"] / after["launches"]),
        top=findings[0]["kind"] if findings else "none",
        on_top=bool(findings) and findings[0]["kind"] in pair["kinds"],
        finding=named[0] if named else None,
    )


def print_pairs(outcomes: list[Outcome]) -> None:
    print("| Pair | Top finding | The fix | Measured | Estimated | Range | Error |")
    print("|---|---|---|--:|--:|--:|--:|")
    for each in outcomes:
        estimate = "| |"
        if each.finding:
            low, high = each.finding["estimated_speedup_range"]
            figure = each.finding["estimated_speedup"]
            estimate = f"{figure:.2f}x | {low:.2f} to {high:.2f} | {each.error:+.0%}"
        on_top = "yes" if each.on_top else "no"
        print(f"| {each.name} | `{each.top}` | {on_top} | {each.measured:.2f}x | {estimate} |")
    gaining = [each for each in outcomes if each.measured >= LEAST_GAIN]
    errors = [each.error for each in gaining if each.error is not None]
    print(
        f"\nOf {len(outcomes)} pairs, {len(gaining)} gain on this GPU. The fix is the top finding"
        f" in {sum(each.on_top for each in gaining)} of those, and {len(errors)} have an estimate."
    )
    if errors:
        print(
            f"The median error is {statistics.median(map(abs, errors)):.0%},"
            f" {sum(each.in_range for each in gaining)} ranges hold the measured gain,"
            f" and {sum(not -0.5 < error < 1 for error in errors)} estimates are off by 2x."
        )


def print_tuned(name: str, kernel: Json) -> None:
    uses = [kernel["dram_utilization"], kernel["tensor_utilization"]]
    busiest = max(use or 0 for use in [*uses, *kernel["pipe_utilization"].values()])
    best = max((each["estimated_speedup"] or 1 for each in kernel["findings"]), default=1)
    near = "" if busiest >= NEAR_LIMIT else ", which is short of a limit"
    print(f"{name} uses {busiest:.0%} of a peak{near}, and is promised {best:.2f}x.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("warpline", type=Path, help="the warpline command")
    parser.add_argument("manifest", type=Path)
    parser.add_argument("folder", type=Path, help="for the recordings")
    parser.add_argument("--record", action="store_true", help="run the programs first")
    arguments = parser.parse_args()
    warpline, folder = arguments.warpline.resolve(), arguments.folder.resolve()
    manifest = tomllib.loads(arguments.manifest.read_text(encoding="utf-8-sig"))
    for program in manifest["program"] if arguments.record else ():
        folder.mkdir(parents=True, exist_ok=True)
        run = [warpline, "run", "--quiet", "-o", folder / f"{program['name']}.wlp", "--"]
        command = [*run, *shlex.split(program["command"])]
        subprocess.run(command, cwd=arguments.manifest.parent, check=False)

    outcomes = []
    for pair in manifest.get("pair", []):
        before, after = (find_kernel(warpline, folder, pair, key) for key in ("before", "after"))
        if before and after:
            outcomes.append(judge(pair, before, after))
        else:
            print(f"{pair['name']} did not run.")
    print_pairs(outcomes)
    for tuned in manifest.get("tuned", []):
        if kernel := find_kernel(warpline, folder, tuned, "kernel"):
            print_tuned(tuned["name"], kernel)


if __name__ == "__main__":
    main()
