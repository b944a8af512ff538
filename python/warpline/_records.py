"""A profile as the rows of a table."""

from collections.abc import Callable
from dataclasses import fields

from warpline._documents import Record, to_record
from warpline._native import Error
from warpline.results import Cost, Kernel, Line, Results


def _cost_record(kernel: Kernel, cost: Cost, reasons: list[str]) -> Record:
    record = to_record(cost)
    # The JSON has 0 for these unknown times, which a table would take for measurements.
    for name in ("time_ns", "caused_ns"):
        has_no_estimate = kernel.time_source == "estimate" and kernel.time_ns == 0
        if has_no_estimate or (kernel.samples == 0 and record[name] == 0):
            record[name] = None
    return record | {f"stall_{reason}": cost.stalls.get(reason, 0) for reason in reasons}


def _lines(kernel: Kernel) -> list[Line]:
    """The kernel's lines. If it has none, one without a place keeps its time in the table."""
    if kernel.lines:
        return kernel.lines
    cost = {field.name: getattr(kernel, field.name) for field in fields(Cost)}
    return [
        Line(
            file=None,
            line=None,
            function=kernel.short_name,
            hidden=False,
            waits_for=[],
            depends_on=None,
            patterns=[],
            **cost,
        )
    ]


def profile_records(results: Results, by: str) -> list[Record]:
    reasons = sorted({reason for kernel in results.kernels for reason in kernel.stalls})

    def of_kernels(rows: Callable[[Kernel], list[Record]]) -> list[Record]:
        return [
            {"kernel": kernel.short_name, **row}
            for kernel in results.kernels
            for row in rows(kernel)
        ]

    tables: dict[str, Callable[[], list[Record]]] = {
        "kernel": lambda: of_kernels(lambda kernel: [_cost_record(kernel, kernel, reasons)]),
        "line": lambda: of_kernels(
            lambda kernel: [_cost_record(kernel, line, reasons) for line in _lines(kernel)]
        ),
        "finding": lambda: of_kernels(lambda kernel: [to_record(each) for each in kernel.findings]),
        "caller": lambda: [to_record(line) for line in results.callers],
        "range": lambda: [to_record(each) for each in results.ranges],
    }
    if by not in tables:
        raise Error("bad_option", f"by takes one of {', '.join(sorted(tables))}, not {by!r}.")
    return tables[by]()
