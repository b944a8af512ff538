"""Named ranges."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from warpline._decorators import require_plain_function
from warpline._native import encode, library

P = ParamSpec("P")
R = TypeVar("R")


class range:
    """Names the kernels that this thread launches in a `with` block, or in each call of a function.

    Ranges nest, and may be used whether or not a profile is running.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('warpline.range takes a name, as in warpline.range("attention").')
        self._name = encode(name)

    def __enter__(self) -> None:
        library().warpline_python_push_range(self._name)

    def __exit__(self, *exception: object) -> None:
        library().warpline_python_pop_range()

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        require_plain_function(function, "range")

        @functools.wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
            with self:
                return function(*args, **kwargs)

        return wrapper
