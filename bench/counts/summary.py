"""Prints how much of the time has emulated counts, and how close they are to the hardware's."""

import statistics
from collections import Counter
from collections.abc import Callable
from functools import partial

from pairing import FIGURES, Kernel, Line

FAR_OFF = 0.25


def share(part: float, whole: float) -> str:
    """Rounded down, so that a share just under a target does not seem to meet it."""
    return f"{1000 * part // whole / 10:.1f}%" if whole else "-"


def covered_ns(kernel: Kernel) -> int:
    return sum(line.time_ns for line in kernel.lines if line.has_counts())


def print_kernels(kernels: list[Kernel]) -> None:
    print(
        f"{'Kernel':<56} {'Settled by':<10} {'Covered':>7} {'Lines':>5} {'Missed':>6} {'Worst':>7}"
    )
    for kernel in kernels:
        name = f"{kernel.program}: {kernel.emulated['short_name']}"[:56]
        if reason := kernel.why_not_compared():
            print(f"{name:<56} {reason[:100]}")
            continue
        errors = [e for line in kernel.lines if (e := line.worst_error()) is not None]
        print(
            f"{name:<56} {'data' if kernel.used_device_data else 'arguments':<10}"
            f" {share(covered_ns(kernel), kernel.emulated['time_ns']):>7} {len(errors):>5}"
            f" {sum(error > kernel.tolerance for error in errors):>6}"
            f" {max(errors, default=0):>7.1%}"
        )


def print_coverage(kernels: list[Kernel]) -> None:
    """Kernels without any emulated counts are included."""
    timed = [each for each in kernels if each.has_line_table and each.emulated["time_ns"]]
    if not timed:
        return
    whole = share(sum(map(covered_ns, timed)), sum(each.emulated["time_ns"] for each in timed))
    mean = statistics.mean(covered_ns(each) / each.emulated["time_ns"] for each in timed)
    print(f"Lines with counts hold {whole} of the time of {len(timed)} kernels with line tables.")
    print(f"In the mean kernel they hold {mean:.1%}.")


def print_accuracy(title: str, kernels: list[Kernel]) -> None:
    """The kernels have one tolerance."""
    if not kernels:
        return
    tolerance = kernels[0].tolerance
    lines = [line for kernel in kernels for line in kernel.lines]

    def row(name: str, error_of: Callable[[Line], float | None]) -> None:
        errors = [error for line in lines if (error := error_of(line)) is not None]
        within = share(sum(error <= tolerance for error in errors), len(errors))
        far_off = sum(error >= FAR_OFF for error in errors)
        print(f"  {name:<34} {len(errors):>6} {within:>11} {far_off:>11}")

    heading = f"{title}: {len(kernels)}"
    print(f"\n{heading:<36} {'Lines':>6} {f'Within {tolerance:.0%}':>11} {'Off by 25%':>11}")
    row("threads, sectors and conflicts", Line.worst_error)
    row("  on lines that took time", lambda line: line.worst_error() if line.time_ns else None)
    for name in FIGURES:
        row(name, partial(Line.error, name=name))


def print_summary(kernels: list[Kernel]) -> None:
    print_kernels(kernels)
    compared = [kernel for kernel in kernels if not kernel.why_not_compared()]
    code_bases = Counter(kernel.code_base for kernel in compared)
    print(f"\nCompared {len(compared)} of {len(kernels)} kernels, of {len(code_bases)} code bases:")
    print("  " + ", ".join(f"{name} {count}" for name, count in code_bases.most_common()))
    print_coverage(kernels)
    for with_lines, kind in (True, "Kernels"), (False, "Without lines,"):
        chosen = [kernel for kernel in compared if kernel.has_line_table == with_lines]
        print_accuracy(
            f"{kind} settled by arguments", [k for k in chosen if not k.used_device_data]
        )
        print_accuracy(f"{kind} settled by data", [k for k in chosen if k.used_device_data])
