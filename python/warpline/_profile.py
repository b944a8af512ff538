"""A profile, and loading one from files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Literal

from warpline._documents import Record
from warpline._native import Error, Reply, StrPath, call, words
from warpline._options import LoadOptions, checked_words
from warpline._records import profile_records
from warpline._report import Report
from warpline.results import Results

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Profile(Report, Results):
    """What `warpline.profile` collects and `warpline.load` reads. Once ended, it never changes."""

    _top_level = Results

    def __init__(self, options: LoadOptions) -> None:
        self._instructions = options.get("instructions")
        self._running: Reply | None = None
        self._outcome: Reply | Error = Error(
            "not_finished", "The profile has not ended yet. Use it after the `with` block."
        )

    def pause(self) -> None:
        """Leaves out what is launched from now until `resume`. It waits for the queued work."""
        call("pause", self._profiler())

    def resume(self) -> None:
        """Collects again after `pause`, or for the first time with `start="manual"`."""
        call("resume", self._profiler())

    def save(self, path: StrPath) -> None:
        """Writes a recording that `load` and the command can read."""
        call("save", self._finished(), os.fspath(path))

    def text(
        self,
        *,
        by: Literal["kernel", "caller", "range"] = "kernel",
        top: int | None = None,
        width: int | None = None,
        color: bool = False,
    ) -> str:
        """The hotspots, as `warpline report` prints them."""
        return self._write("text", by=by, top=top, width=width, color=color)

    def listing(
        self, *, top: int | None = None, width: int | None = None, color: bool = False
    ) -> str:
        """Each kernel's source with figures in its margin, as `warpline annotate` prints it."""
        return self._write("listing", top=top, width=width, color=color)

    def markdown(
        self,
        *,
        by: Literal["kernel", "caller", "range"] = "kernel",
        top: int | None = None,
        source_root: StrPath | None = None,
    ) -> str:
        """The hotspots for a pull request or a coding assistant, in under 8,000 bytes.

        Paths are relative to `source_root`, or else to the Git checkout around the current folder.
        """
        root = source_root and os.fspath(source_root)
        return self._write("markdown", by=by, top=top, source_root=root)

    def sarif(self, *, top: int | None = None, source_root: StrPath | None = None) -> str:
        """The findings as SARIF 2.1.0, for editors and code review. Paths are as in `markdown`."""
        return self._write("sarif", top=top, source_root=source_root and os.fspath(source_root))

    def records(
        self, by: Literal["line", "kernel", "finding", "caller", "range"] = "line"
    ) -> list[Record]:
        """Flat dictionaries with the same keys, for `pandas.DataFrame`."""
        return profile_records(self, by)

    def _profiler(self) -> Reply:
        if self._running is None:
            raise Error("already_stopped", "This profile has ended. Begin another one.")
        return self._running

    def _stop(self) -> None:
        """Ends collection. A failure is kept, and raised whenever the results are used."""
        try:
            self._outcome = call("stop", self._profiler())
        except Error as error:
            self._outcome = error
        finally:
            self._running = None

    def _finished(self) -> Reply:
        if isinstance(self._outcome, Error):
            raise Error(self._outcome.code, self._outcome.message)
        return self._outcome

    def _write(self, format: str, **options: object) -> str:
        options["instructions"] = self._instructions
        return call("report", self._finished(), format, words(options)).text

    def __repr__(self) -> str:
        if isinstance(self._outcome, Error):
            return f"<warpline.Profile: {self._outcome}>"
        return super().__repr__()

    def _repr_html_(self) -> str | None:
        return None if isinstance(self._outcome, Error) else super()._repr_html_()


def load(path: StrPath, *more_paths: StrPath, **options: Unpack[LoadOptions]) -> Profile:
    """Opens a recording, or several as one. It needs no GPU."""
    profile = Profile(options)
    paths = [os.fspath(each) for each in (path, *more_paths)]
    profile._outcome = call("load", paths, checked_words(options, LoadOptions))
    return profile
