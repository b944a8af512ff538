"""Profiling a block or a function."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

from warpline._decorators import require_plain_function
from warpline._native import Error, StrPath, call
from warpline._options import ProfileOptions, checked_words
from warpline._profile import Profile
from warpline._torch import start_after_torch_profiler

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R", covariant=True)


class ProfiledFunction(Protocol[P, R]):
    """A function that `warpline.profile` has decorated."""

    profile: Profile | None
    """The profile of the latest call, or None before the first."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    @overload
    def __get__(self, instance: None, owner: type) -> ProfiledFunction[P, R]: ...
    @overload
    def __get__(
        self: ProfiledFunction[Concatenate[Any, Q], R], instance: object, owner: type
    ) -> ProfiledFunction[Q, R]: ...


class Profiler:
    """What `warpline.profile` returns: a reusable context manager and decorator."""

    def __init__(self, output: StrPath | None, quiet: bool, options: ProfileOptions) -> None:
        self._output = output
        self._quiet = quiet
        self._options = options
        self._words = checked_words(options, ProfileOptions)
        self._current: Profile | None = None
        self._pid = 0

    def __enter__(self) -> Profile:
        profile = Profile(self._options)
        profile._running = start_after_torch_profiler(self._words)
        self._current, self._pid = profile, os.getpid()
        return profile

    def __exit__(
        self,
        kind: type[BaseException] | None,
        exception: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        profile, self._current = self._current, None
        assert profile is not None
        profile._stop()
        if self._pid != os.getpid():
            return  # A child that was forked inside the block just leaves it.
        try:
            profile._finished()
            if self._output is not None:
                profile.save(self._output)
        except Error as error:
            if exception is None:
                raise
            print(f"warpline: {error}", file=sys.stderr)  # The program's own exception goes first.

    def __call__(self, function: Callable[P, R]) -> ProfiledFunction[P, R]:
        require_plain_function(function, "profile")
        profiling = threading.Lock()

        @functools.wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
            if self._current is not None or not profiling.acquire(blocking=False):
                return function(*args, **kwargs)  # Another call has the profile.
            try:
                with self as profiled.profile:
                    result = function(*args, **kwargs)
            finally:
                profiling.release()
            if not self._quiet:
                print(profiled.profile, file=sys.stderr)
            return result

        profiled = cast("ProfiledFunction[P, R]", wrapper)
        profiled.profile = None
        return profiled


@overload
def profile(function: Callable[P, R], /) -> ProfiledFunction[P, R]: ...
@overload
def profile(
    *, output: StrPath | None = None, quiet: bool = False, **options: Unpack[ProfileOptions]
) -> Profiler: ...
def profile(
    function: Callable[P, R] | None = None,
    /,
    *,
    output: StrPath | None = None,
    quiet: bool = False,
    **options: Unpack[ProfileOptions],
) -> Profiler | ProfiledFunction[P, R]:
    """Profiles all CUDA work of the process during a `with` block, or each call of a function.

    The options are the flags of `warpline run`, and `output` is a file to save the recording to. A
    decorated function prints its hotspots to standard error unless `quiet` is set.
    """
    profiler = Profiler(output, quiet, options)
    return profiler if function is None else profiler(function)


def run_twice(work: Callable[[], object], /, **options: Unpack[ProfileOptions]) -> Profile:
    """Calls `work` twice, as `--rerun` does: to trace it, and then for the hardware to count.

    A counted launch runs alone, so no kernel of `work` may wait for a later one.
    """
    raised: list[BaseException] = []

    def guarded_work() -> None:
        try:
            if not raised:
                work()
        except BaseException as exception:  # It cannot pass through the native code.
            raised.append(exception)

    words = checked_words(options, ProfileOptions)
    # If profiling cannot start, this raises before `work` is called.
    call("stop", start_after_torch_profiler([*words, "start=manual"]))
    profile = Profile(options)
    try:
        profile._outcome = call("run_twice", guarded_work, words)
    finally:
        if raised:
            raise raised.pop()
    return profile
