#!/usr/bin/env python3
"""Holds warpline's advice against what record.sh measured, and prints the result as Markdown.

It needs no GPU. It exits with 1 if a goal is missed.
"""

import argparse
import json
import math
import re
import statistics
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).resolve().parent
LEAST_TOP_SHARE = 12 / 14
MOST_MEDIAN_ERROR = 0.20
MOST_HIDDEN_SPEEDUP = 1.03
MOST_TUNED_SPEEDUP = 1.05
LEAST_BLAME = 0.80
PARTS = {"tuning": "Tuning pairs", "held_out": "Held-out pairs"}  # By their recording's name.

Json = dict[str, Any]
Place = tuple[str, int] | None  # A file's name and a line; None is the launch as a whole.


@dataclass
class Outcome:
    """What became of one pair."""

    name: str
    kind: str
    measured: float
    estimated: float  # By the finding that the fix answers; 1 if there is none.
    on_top: bool
    verdict: str

    @property
    def error(self) -> float:
        return self.estimated / self.measured - 1


def run_json(warpline: Path, *arguments: str | Path) -> Json:
    output = subprocess.run(
        [warpline, *arguments, "--format", "json"], check=True, stdout=subprocess.PIPE
    )
    result: Json = json.loads(output.stdout)
    return result


def marked(pattern: str) -> set[Place]:
    """The places whose comment is `pattern`, or `pattern` and "launch"."""
    places: set[Place] = set()
    for source in SOURCES.glob("*.cu"):
        for number, text in enumerate(source.read_text().splitlines(), 1):
            if match := re.search(rf"// {pattern}( launch)?$", text):
                places.add(None if match[1] else (source.name, number))
    return places


def place_of(entry: Json, line: str = "line") -> Place:
    return (Path(entry["file"]).name, entry[line]) if entry["file"] else None


def judge_pair(case: Json, kernel: Json) -> Outcome:
    places = marked(f"fix: {case['name']}")
    findings = kernel["findings"]
    answered = [f for f in findings if f["kind"] == case["kind"] and place_of(f) in places]
    return Outcome(
        name=case["name"],
        kind=case["kind"],
        measured=case["before_ns"] / case["after_ns"],
        estimated=(answered[0]["estimated_speedup"] if answered else None) or 1.0,
        on_top=bool(answered) and answered[0] is findings[0],
        verdict=kernel["verdict"],
    )


def goal(met: bool, text: str) -> bool:
    print(f"- {'met' if met else 'MISSED'}: {text}")
    return met


def heading(text: str) -> None:
    print(f"\n### {text}\n")


def print_table(outcomes: list[Outcome]) -> None:
    print("| Pair | Fault | Verdict | Top finding | Measured | Estimated | Error |")
    print("|---|---|---|---|--:|--:|--:|")
    for o in outcomes:
        print(
            f"| {o.name} | `{o.kind}` | `{o.verdict}` | {'yes' if o.on_top else 'no'} "
            f"| {o.measured:.2f}x | {o.estimated:.2f}x | {o.error:+.0%} |"
        )
    print()


def judge_pairs(outcomes: list[Outcome]) -> list[bool]:
    on_top = sum(o.on_top for o in outcomes)
    median = statistics.median(abs(o.error) for o in outcomes)
    return [
        goal(
            on_top >= LEAST_TOP_SHARE * len(outcomes),
            f"the fix is the top finding in {on_top} of {len(outcomes)}",
        ),
        goal(median <= MOST_MEDIAN_ERROR, f"the median error is {median:.0%}"),
    ]


def judge_results(cases: list[Json]) -> bool:
    changed = [
        case["name"]
        for case in cases
        if "kind" in case
        and not math.isclose(float(case["before_sum"]), float(case["after_sum"]), rel_tol=0.01)
    ]
    but = f", but for {', '.join(changed)}" if changed else ""
    return goal(not changed, f"every fix keeps its kernel's checksum{but}")


def judge_hidden(case: Json, kernel: Json) -> bool:
    places = marked(f"fix: {case['name']}")
    hidden = any(line["hidden"] for line in kernel["lines"] if place_of(line) in places)
    measured = case["before_ns"] / case["after_ns"]
    return goal(
        hidden and measured < MOST_HIDDEN_SPEEDUP,
        f"{case['name']}: its arithmetic is {'' if hidden else 'not '}called free, "
        f"and halving it measures {measured:.3f}x",
    )


def judge_tuned(case: Json, kernel: Json) -> bool:
    best = max((f["estimated_speedup"] or 1 for f in kernel["findings"]), default=1.0)
    found = f"a finding worth {best:.2f}x" if kernel["findings"] else "no finding"
    return goal(
        best <= MOST_TUNED_SPEEDUP and kernel["verdict"] == case["verdict"],
        f"{case['name']}: {found}, verdict `{kernel['verdict']}`",
    )


def judge_blame(kernel: Json) -> bool:
    places = marked("fix: Field")
    caused = sum(line["caused_ns"] for line in kernel["lines"] if place_of(line) in places)
    share = caused / kernel["time_ns"]
    return goal(share >= LEAST_BLAME, f"Field: the strided load causes {share:.0%} of the time")


def judge_diff(warpline: Path, archive: Path) -> list[bool]:
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive) as files:
        old, again, new = (Path(scratch) / f"{name}.wlp" for name in ("old", "old_again", "new"))
        for path in (old, again, new):
            member = files.extractfile(path.name)
            path.write_bytes(member.read() if member else b"")
        same = run_json(warpline, "diff", old, again)
        edited = run_json(warpline, "diff", old, new)
    rows = [
        same,
        *same["kernels"],
        *(line for k in same["kernels"] for line in k["lines"]),
    ]
    changed = sum(row["change"] != "unchanged" for row in rows)
    kernel = edited["kernels"][0]
    line = kernel["lines"][0]
    return [
        goal(
            changed == 0,
            f"two runs of one program differ in {changed} of {len(rows)} rows",
        ),
        goal(
            line["change"] == "slower"
            and place_of(line, "new_line") in marked("planted")
            and line["old_line"] == line["new_line"] - 10,
            f"after the edit a kernel takes {kernel['new_ns'] / kernel['old_ns'] - 1:+.1%}, "
            f"most of all on line {line['old_line']}, now {line['new_line']}",
        ),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpline", type=Path, help="the warpline command")
    parser.add_argument("recorded", type=Path, help="the OUT_DIR of record.sh")
    args = parser.parse_args()

    cases = [json.loads(text) for text in (args.recorded / "times.jsonl").read_text().splitlines()]
    met: list[bool] = []
    kernels: dict[str, Json] = {}
    outcomes: dict[str, list[Outcome]] = {part: [] for part in PARTS}
    for part, title in PARTS.items():
        recording = args.recorded / f"{part}.wlp"
        if not recording.exists():
            continue
        report = run_json(args.warpline, "report", recording)
        here = {k["name"].split("(")[0].removeprefix("pairs::"): k for k in report["kernels"]}
        kernels |= here
        outcomes[part] = [
            judge_pair(case, here[case["name"] + "Before"])
            for case in cases
            if case["name"] + "Before" in here and case["kind"] != "hidden"
        ]
        heading(f"{title}, {report['devices'][0]['name']}")
        print_table(outcomes[part])
        met += judge_pairs(outcomes[part])

    heading("All pairs")
    together = outcomes["tuning"] + outcomes["held_out"]
    held_out = len(outcomes["held_out"])
    met += judge_pairs(together)
    met.append(goal(3 * held_out >= len(together), f"{held_out} of {len(together)} are held out"))
    met.append(judge_results(cases))

    heading("Other goals")
    for case in cases:
        if case.get("kind") == "hidden":
            met.append(judge_hidden(case, kernels[case["name"] + "Before"]))
        elif "verdict" in case:
            met.append(judge_tuned(case, kernels[case["name"]]))
    met.append(judge_blame(kernels["FieldBefore"]))
    met += judge_diff(args.warpline, args.recorded / "solver.tar.gz")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
