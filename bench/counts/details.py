"""Prints the lines that emulation got wrong or left unknown, with their instructions."""

import linecache
from collections import defaultdict
from pathlib import Path

from pairing import FIGURES, Counts, Json, Kernel, Line, figure

# What an instruction's row shows, under shorter names.
COLUMNS = {
    "instructions": "runs",
    "threads": "threads",
    "threads_predicated_on": "on",
    "global_requests": "requests",
    "global_sectors": "sectors",
    "global_sectors_ideal": "ideal",
    "shared_wavefronts": "wavefronts",
    "shared_wavefronts_ideal": "ideal",
    "local_sectors": "local",
    "divergent_branches": "divergent",
}
MOST_INSTRUCTIONS = 8  # Of one line.


def text(value: float | None) -> str:
    return "?" if value is None else f"{value:.0f}" if value >= 1000 else f"{value:.4g}"


def pair(ours: float | None, theirs: float | None) -> str:
    return text(ours) if ours == theirs else f"{text(ours)}/{text(theirs)}"


def instructions_of(kernel: Json, line: Line) -> dict[tuple[str, int, str], Counts]:
    """By function, offset and opcode. The shares of a routine's callers are added up."""
    found: dict[tuple[str, int, str], Counts] = defaultdict(lambda: dict.fromkeys(COLUMNS, 0))
    for each in kernel["instructions"]:
        if (each["file"], each["line"]) != (line.file, line.number):
            continue
        total = found[each["function"], each["pc"], each["opcode"]]
        for name, so_far in total.items():
            value = (each["counts"] or {}).get(name)
            total[name] = None if value is None or so_far is None else so_far + value
    return found


def print_instructions(kernel: Kernel, line: Line) -> None:
    """Those that access memory come first, then those that differ."""
    ours, theirs = instructions_of(kernel.emulated, line), instructions_of(kernel.hardware, line)
    rows = []
    for key in sorted(ours.keys() | theirs.keys()):
        mine, other = ours[key], theirs[key]
        accesses = any(other[n] for n in ("global_sectors", "shared_wavefronts", "local_sectors"))
        if mine == other and not accesses:
            continue
        cells = [
            f"{label} {pair(mine[name], other[name])}"
            for name, label in COLUMNS.items()
            if mine[name] or other[name]
        ]
        rows.append(
            (not accesses, key[1], f"    {key[1]:#06x} {key[2] or '?':<8} {', '.join(cells)}")
        )
    for _, _, row in sorted(rows)[:MOST_INSTRUCTIONS]:
        print(row)
    if len(rows) > MOST_INSTRUCTIONS:
        print(f"    and {len(rows) - MOST_INSTRUCTIONS} more")


def print_line(kernel: Kernel, line: Line) -> None:
    place = line.function[:60]
    if line.file and line.number:
        source = linecache.getline(line.file, line.number).strip()[:80]
        place = f"{Path(line.file).name}:{line.number} {source}"
    figures = [
        f"{name} {pair(figure(line.emulated, name), figure(line.hardware, name))}"
        for name in FIGURES
        if figure(line.emulated, name) != figure(line.hardware, name)
    ]
    time_share = line.time_ns / max(kernel.emulated["time_ns"], 1)
    print(f"  {place}  [{time_share:.1%} of the time] {', '.join(figures)}")
    if line.depends_on:
        print(f"    {line.depends_on['kind']}: {line.depends_on['text']}")
    print_instructions(kernel, line)


def print_details(kernels: list[Kernel], every_line: bool) -> None:
    print("Where the sources differ, a figure is EMULATED/HARDWARE. A question mark is unknown.")
    for kernel in kernels:
        lines = [
            line
            for line in kernel.lines
            if every_line
            or not line.has_counts()
            or (line.worst_error(tuple(FIGURES)) or 0) > kernel.tolerance
        ]
        if not lines or (kernel.why_not_compared() and not every_line):
            continue
        shape = kernel.hardware["counted_shape"] or {}
        print(f"\n{kernel.program}: {kernel.emulated['name'][:160]}")
        print(f"  grid {shape.get('grid')}, block {shape.get('block')}")
        for line in lines:
            print_line(kernel, line)
    print()
