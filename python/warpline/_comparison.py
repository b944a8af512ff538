"""What changed between two profiles."""

import os
from typing import Literal

from warpline._documents import Record, to_record
from warpline._native import Error, StrPath, call, words
from warpline._profile import Profile, load
from warpline._report import Report
from warpline.results import Differences


class Comparison(Report, Differences):
    """The result of `warpline.diff`."""

    _top_level = Differences

    def __init__(self, old: Profile, new: Profile) -> None:
        self._old = old._finished()
        self._new = new._finished()

    def text(
        self,
        *,
        by: Literal["kernel", "caller"] = "kernel",
        top: int | None = None,
        width: int | None = None,
        color: bool = False,
    ) -> str:
        """The changes, as `warpline diff` prints them."""
        return self._write("text", by=by, top=top, width=width, color=color)

    def markdown(
        self,
        *,
        by: Literal["kernel", "caller"] = "kernel",
        top: int | None = None,
        source_root: StrPath | None = None,
    ) -> str:
        """The changes for a pull request or a coding assistant, in under 8,000 bytes."""
        root = source_root and os.fspath(source_root)
        return self._write("markdown", by=by, top=top, source_root=root)

    def records(self, by: Literal["line", "kernel", "caller"] = "line") -> list[Record]:
        """Flat dictionaries with the same keys, for `pandas.DataFrame`."""
        if by == "caller":
            return [to_record(caller) for caller in self.callers]
        if by not in ("line", "kernel"):
            raise Error("bad_option", f"by takes one of caller, kernel, line, not {by!r}.")
        return [
            {"kernel": kernel.short_name, **to_record(row)}
            for kernel in self.kernels
            for row in (kernel.lines if by == "line" else [kernel])
        ]

    def _write(self, format: str, **options: object) -> str:
        if (by := options.get("by", "kernel")) not in ("kernel", "caller"):
            raise Error("bad_option", f"by takes one of caller, kernel, not {by!r}.")
        return call("diff", self._old, self._new, format, words(options)).text


def diff(old: Profile | StrPath, new: Profile | StrPath) -> Comparison:
    """Compares two profiles or recordings, kernel by kernel and line by line."""
    return Comparison(*(each if isinstance(each, Profile) else load(each) for each in (old, new)))
