"""What the package's decorators have in common."""

import inspect
from collections.abc import Callable


def require_plain_function(function: Callable[..., object], decorator: str) -> None:
    """Refuses a function whose call returns before its body has run."""
    tests = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(test(function) for test in tests):
        raise TypeError(
            f"warpline.{decorator} cannot decorate a generator or a coroutine, whose body runs "
            f"after the call has returned. Use `with warpline.{decorator}(...)` instead."
        )
