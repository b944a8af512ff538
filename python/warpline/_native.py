"""Calls into libwarpline_python.so, whose interface is src/api/python/c_interface.cc."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path

StrPath = str | os.PathLike[str]


class Error(Exception):
    """A failure. The message gives the cause and the remedy, and `code` is a stable name for it."""

    __module__ = "warpline"  # Tracebacks show the public name.

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(Path(__file__).absolute().parent / "lib/libwarpline_python.so"))
    loaded.warpline_python_code.restype = ctypes.c_char_p
    loaded.warpline_python_text.restype = ctypes.c_char_p
    return loaded


class Reply(ctypes.c_void_p):
    """Owns what a native function returned: some text, a running profiler or a finished profile.

    ctypes makes it before any Python code runs, so Ctrl-C during a call cannot leak the result.
    """

    def __del__(self) -> None:
        library().warpline_python_free(self)

    @property
    def text(self) -> str:
        text: bytes = library().warpline_python_text(self)
        return text.decode(errors="replace")


Argument = Reply | str | list[str] | Callable[[], None]


def encode(text: str) -> bytes:
    if "\0" in text:
        raise Error("bad_option", f"{text!r} contains a null character.")
    return os.fsencode(text)


def _to_c(argument: Argument) -> object:
    if isinstance(argument, Reply):
        return argument
    if isinstance(argument, str):
        return encode(argument)
    if isinstance(argument, list):
        return (ctypes.c_char_p * (len(argument) + 1))(*map(encode, argument), None)
    return ctypes.CFUNCTYPE(None)(argument)


def call(name: str, *arguments: Argument) -> Reply:
    """Calls warpline_python_NAME without the GIL, and raises its failure."""
    function = getattr(library(), f"warpline_python_{name}")
    function.restype = Reply
    reply: Reply = function(*map(_to_c, arguments))
    if not reply:
        raise MemoryError
    if code := library().warpline_python_code(reply):
        raise Error(code.decode(), reply.text)
    return reply


def words(options: Mapping[str, object]) -> list[str]:
    """Options as NAME=VALUE. A mapping gives one word for each entry, and None gives none."""
    result = []
    for name, value in options.items():
        if isinstance(value, Mapping):
            result += [f"{name}={old}={new}" for old, new in value.items()]
        elif value is not None:
            result.append(f"{name}={value}")
    return result
