"""Turns JSON into the classes of warpline.results, and those into flat records."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
Record = dict[str, Any]


@functools.cache
def _reader(kind: Any) -> Callable[[Any], Any] | None:
    """The function that makes a `kind` of a JSON value, or None if the value is one already."""
    if isinstance(kind, types.UnionType):
        inner = _reader(typing.get_args(kind)[0])
        return inner and (lambda value: None if value is None else inner(value))
    if typing.get_origin(kind) is list:
        item = _reader(typing.get_args(kind)[0])
        return item and (lambda values: [item(value) for value in values])
    if not dataclasses.is_dataclass(kind):
        return None
    readers = {name: _reader(hint) for name, hint in typing.get_type_hints(kind).items()}
    return lambda document: typing.cast(type, kind)(
        **{
            name: read(document[name]) if read else document[name]
            for name, read in readers.items()
            if name in document
        }
    )


def from_json(kind: type[T], document: Record) -> T:
    read = _reader(typing.cast(Any, kind))
    assert read is not None
    return typing.cast(T, read(document))


@functools.cache
def _columns(kind: Any) -> list[tuple[str, ...]]:
    """The paths to those fields of `kind`, and of the objects in it, that hold a single value."""
    paths: list[tuple[str, ...]] = []
    for name, hint in typing.get_type_hints(kind).items():
        inner = typing.get_args(hint)[0] if isinstance(hint, types.UnionType) else hint
        if typing.get_origin(inner) is None:
            nested = _columns(typing.cast(Any, inner)) if dataclasses.is_dataclass(inner) else [()]
            paths += [(name, *path) for path in nested]
    return paths


def to_record(item: object) -> Record:
    """The single values of `item`. Objects of one class all give the same keys.

    A field of a nested object has a key such as `counts_threads`, and is None if that object is.
    """
    return {
        "_".join(path): functools.reduce(
            lambda outer, name: outer and getattr(outer, name), path, item
        )
        for path in _columns(typing.cast(Any, type(item)))
    }
