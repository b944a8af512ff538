"""What a profile and a comparison have in common."""

import abc
import dataclasses
import functools
import html
import json
from typing import TYPE_CHECKING, Any, ClassVar

from warpline._documents import from_json


class Report(abc.ABC):
    """Shows itself as text or as the page, and has the attributes of its JSON.

    A subclass also derives from the class of warpline.results that `_top_level` names, which
    declares those attributes. They are read when one is first used, since that can be slow.
    """

    _top_level: ClassVar[type]

    @abc.abstractmethod
    def _write(self, format: str, **options: object) -> str: ...

    @abc.abstractmethod
    def text(self, *, top: int | None = None, width: int | None = None, color: bool = False) -> str:
        """The text that the command prints. `top` limits the kernels, and the lines of each."""

    def json(self) -> str:
        """The document that the command writes with `--format json`."""
        return self._write("json")

    def html(self) -> str:
        """The page, as one file that works offline."""
        return self._write("html")

    @functools.cached_property
    def _results(self) -> Any:
        return from_json(self._top_level, json.loads(self.json()))

    def _field_names(self) -> list[str]:
        return [field.name for field in dataclasses.fields(self._top_level)]

    if not TYPE_CHECKING:  # A type checker would then accept any attribute.

        def __getattr__(self, name):
            if name not in self._field_names():
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
            return getattr(self._results, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._field_names()]

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __reduce__(self) -> str:
        raise TypeError(
            f"A {type(self).__name__} cannot be copied or pickled. Save the profile and load it."
        )

    def __repr__(self) -> str:
        return self.text().rstrip("\n")

    def _repr_html_(self) -> str | None:
        # The frame keeps the page's styles, keys and scripts apart from the notebook's.
        return (
            '<iframe title="warpline" sandbox="allow-scripts allow-forms" '
            'style="width: 100%; height: 640px; border: 0" '
            f'srcdoc="{html.escape(self.html())}"></iframe>'
        )
