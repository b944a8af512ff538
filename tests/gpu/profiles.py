"""Look-ups and checks in the JSON that `warpline report` writes."""

from collections import Counter
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
MICROSECOND = 1000
MILLISECOND = 1000 * MICROSECOND


def kernels(profile, name):
    return [each for each in profile["kernels"] if name in each["name"]]


def kernel(profile, name):
    """The one kernel whose demangled name contains `name`."""
    found = kernels(profile, name)
    if len(found) != 1:
        names = [each["name"][:40] for each in profile["kernels"][:8]]
        pytest.fail(f"{len(found)} kernels match {name} in {names}", pytrace=False)
    return found[0]


def marked(source, marker):
    """The file name and number of the line of `source` that ends in `line: MARKER`."""
    lines = (HERE / source).read_text().splitlines()
    (number,) = (n for n, text in enumerate(lines, 1) if text.endswith(f" line: {marker}"))
    return Path(source).name, number


def place(line):
    return line["file"] and Path(line["file"]).name, line["line"]


def line_at(of_kernel, source, marker):
    """The kernel's line that `marked` finds, or None if it is not listed."""
    where = marked(source, marker)
    return next((line for line in of_kernel["lines"] if place(line) == where), None)


def total(entries, where, field="time_ns"):
    """The sum of `field` over the lines or instructions at the place `where`."""
    return sum(entry[field] for entry in entries if place(entry) == where)


def share_with_lines(of_kernel):
    placed = sum(line["time_ns"] for line in of_kernel["lines"] if line["line"])
    return placed / max(of_kernel["time_ns"], 1)


def counts(of_kernel, opcode):
    """The known counts of the kernel's instructions with this opcode, summed."""
    if not of_kernel["counts_source"]:
        pytest.fail(f"{of_kernel['name']}: {of_kernel['why_uncounted']}", pytrace=False)
    sums = Counter()
    for each in of_kernel["instructions"]:
        if each["opcode"] == opcode:
            sums.update({name: value or 0 for name, value in (each["counts"] or {}).items()})
    return sums


def sectors_a_load(of_kernel):
    loads = counts(of_kernel, "LDG")
    return loads["global_sectors"] / max(loads["global_requests"], 1)


def counted(profile):
    return sum(each["counts_source"] is not None for each in profile["kernels"])


def warnings(profile):
    return [warning["code"] for warning in profile["warnings"]]


def check_spins(gpu, profile, launches=20):
    """Checks the kernel Spin after this many launches of a millisecond, and returns it."""
    spin = kernel(profile, "Spin")
    gpu.equal("launches", spin["launches"], launches)
    gpu.near(f"time ({spin['time_source']})", spin["time_ns"], launches * MILLISECOND, 0.05)
    gpu.check(share_with_lines(spin) > 0.9, f"{spin['samples']} samples with lines")
    return spin


def check_work_without_samples(gpu, process, profile):
    """Checks the scenario one_launch, in a process that could not sample."""
    work = kernel(profile, "Work")
    gpu.equal("samples and launches", (work["samples"], work["launches"]), (0, 1))
    gpu.check(work["time_ns"] > 0, f"{work['time_ns']} ns from {work['time_source']}")
    gpu.equal("stores", counts(work, "STG")["instructions"], process.said["warps"])
    lines = [line for line in work["lines"] if line["line"] and line["counts"]]
    gpu.check(lines, f"{len(lines)} lines have counts")
