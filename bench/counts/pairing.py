"""Reads a recording that has both emulated and hardware counts, and pairs them line by line."""

import json
import math
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manifest import Program

Json = dict[str, Any]
Counts = dict[str, int | None]

HARDWARE, EMULATED = 0, 1  # As in the file's column `source`.

# Each figure is one count, or one divided by another.
FIGURES = {
    "threads": ("threads_predicated_on", "instructions"),
    "sectors a request": ("global_sectors", "global_requests"),
    "conflicts": ("shared_wavefronts", "shared_wavefronts_ideal"),
    "coalescing": ("global_sectors_ideal", "global_sectors"),
    "local sectors": ("local_sectors", "instructions"),
    "executions": ("instructions", None),
}
# Those that decide whether a line has counts, and whether they are right.
MAIN_FIGURES = ("threads", "sectors a request", "conflicts")


def figure(counts: Counts | None, name: str) -> float | None:
    """None if it is unknown, and 0 if the line does nothing of the kind."""
    if counts is None:
        return None
    above, below = FIGURES[name]
    amount, divisor = counts[above], counts[below] if below else 1
    if amount is None or divisor is None:
        return None
    # Some instructions move data and count as no request.
    return amount / (divisor or counts["instructions"] or 1)


@dataclass
class Line:
    """A source line, or all of a function that has no lines."""

    file: str | None
    number: int | None
    function: str
    time_ns: int
    emulated: Counts | None
    hardware: Counts | None
    depends_on: Json | None  # Why emulation left counts unknown.

    def has_counts(self) -> bool:
        """Whether emulation gave every main figure. Missing a line that ran does not count."""
        if any(figure(self.emulated, name) is None for name in MAIN_FIGURES):
            return False
        return bool(figure(self.emulated, "executions") or not figure(self.hardware, "executions"))

    def error(self, name: str) -> float | None:
        """Relative to the hardware's figure. None if either is unknown, or if both are 0."""
        ours, theirs = figure(self.emulated, name), figure(self.hardware, name)
        if ours is None or theirs is None or ours == theirs == 0:
            return None
        if name != "executions" and not figure(self.emulated, "executions"):
            return None  # A line that emulation never reached is shown without these figures.
        return abs(ours / theirs - 1) if theirs else math.inf

    def worst_error(self, names: tuple[str, ...] = MAIN_FIGURES) -> float | None:
        return max((e for name in names if (e := self.error(name)) is not None), default=None)


@dataclass
class Kernel:
    program: str
    code_base: str
    used_device_data: bool
    emulated: Json  # The kernel in each of the two reports.
    hardware: Json
    lines: list[Line]

    @property
    def has_line_table(self) -> bool:
        return any(line.number is not None for line in self.lines)

    @property
    def tolerance(self) -> float:
        return 0.10 if self.used_device_data else 0.02

    def why_not_compared(self) -> str | None:
        for source, kernel in ("emulated", self.emulated), ("hardware", self.hardware):
            if kernel["counts_source"] != source:
                return f"no {source} counts: {kernel['why_uncounted']}"
        if self.emulated["counted_shape"] != self.hardware["counted_shape"]:
            return "the two sources counted launches of different shapes"
        return None


def report_of_source(warpline: Path, recording: Path, source: int, inline: str) -> list[Json]:
    """The kernels of the report on a copy of the recording that has only this source's counts."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(recording, Path(folder) / recording.name)
        with closing(sqlite3.connect(copy)) as db, db:
            others = "SELECT kernel, launch FROM counted_launches WHERE source != ?"
            tables = "counts", "counted_metrics", "unknown_counts", "patterns", "counted_launches"
            for table in tables:
                db.execute(f"DELETE FROM {table} WHERE (kernel, launch) IN ({others})", [source])
        flags = ["--format", "json", "--instructions", "--inline", inline]
        output = subprocess.check_output([warpline, "report", copy, *flags], timeout=600)
    kernels: list[Json] = json.loads(output)["kernels"]
    return kernels


def pair_lines(emulated: Json, hardware: Json) -> list[Line]:
    def by_place(kernel: Json) -> dict[tuple[str | None, int | None, str], Json]:
        return {(line["file"], line["line"], line["function"]): line for line in kernel["lines"]}

    def counts_at(kernel: Json, line: Json | None) -> Counts | None:
        """A line that a counted kernel does not list has not run."""
        if line is None:
            return dict.fromkeys(kernel["counts"], 0) if kernel["counts"] else None
        counts: Counts | None = line["counts"]
        return counts

    ours, theirs = by_place(emulated), by_place(hardware)
    return [
        Line(
            *place,
            time_ns=ours.get(place, {}).get("time_ns", 0),
            emulated=counts_at(emulated, ours.get(place)),
            hardware=counts_at(hardware, theirs.get(place)),
            depends_on=ours.get(place, {}).get("depends_on"),
        )
        for place in sorted(ours.keys() | theirs.keys(), key=lambda p: (p[0] or "", p[1] or 0))
    ]


def read_kernels(warpline: Path, recording: Path, program: Program) -> list[Kernel]:
    emulated = report_of_source(warpline, recording, EMULATED, program.inline)
    hardware = report_of_source(warpline, recording, HARDWARE, program.inline)
    by_name = {kernel["short_name"]: kernel for kernel in hardware}
    return [
        Kernel(
            program=program.name,
            code_base=program.code_base_of(kernel["name"]),
            used_device_data=bool(kernel["counts_used_device_data"]),
            emulated=kernel,
            hardware=by_name[kernel["short_name"]],
            lines=pair_lines(kernel, by_name[kernel["short_name"]]),
        )
        for kernel in emulated
    ]
