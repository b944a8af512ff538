"""The keyword options. src/api/python/keywords.cc checks their values."""

from collections.abc import Mapping
from typing import Literal, TypedDict

from warpline._native import Error, StrPath, words


class LoadOptions(TypedDict, total=False):
    """The flags that choose how a recording is analysed, as for `warpline report`."""

    kernel: str
    inline: Literal["user", "leaf", "outer"]
    source_map: Mapping[str, StrPath]
    instructions: bool


class ProfileOptions(LoadOptions, total=False):
    """Those, and the flags of `warpline run`."""

    collect: Literal["lines", "timeline", "samples"]
    skip: int
    launches: int
    start: Literal["auto", "manual"]
    period: int
    count: Literal["auto", "with-lines", "all", "none"]
    count_launch: int
    count_budget: float
    no_sources: bool
    no_callers: bool


def checked_words(options: Mapping[str, object], allowed: type) -> list[str]:
    """The options for a native function. Each must be a field of `allowed`."""
    for name in options:
        if name not in allowed.__annotations__:
            names = ", ".join(sorted(allowed.__annotations__))
            raise Error("bad_option", f"There is no option {name}. The options are {names}.")
    return words(options)
