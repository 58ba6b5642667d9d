"""The arguments that settle how a text table is read."""

from __future__ import annotations

import re
from dataclasses import dataclass, fields
from typing import Any

from ..._base.inputs import as_int

# Several characters with a letter or a backslash are rather a name or a pattern, like `\s+`.
_DELIMITER = re.compile(r'[^"\r\n]|[^"\\\w\x00-\x20]{2,}')


@dataclass(frozen=True)
class TextOptions:
    """None leaves a choice to the file's first rows."""

    delimiter: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    comment: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    time_format: str | None = None

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> TextOptions:
        known = [field.name for field in fields(cls)]
        for name in keywords:
            if name not in known:
                raise TypeError(f"unknown argument {name!r}; the options for text are {known}")
        return cls(**keywords)

    def __post_init__(self) -> None:
        delimiter, comment, time_format = self.delimiter, self.comment, self.time_format
        self._check(
            "delimiter",
            _is_ascii(delimiter) and bool(_DELIMITER.fullmatch(str(delimiter))),
            "one ASCII character, such as ',' or ' ', or several marks, such as '::'",
        )
        self._check("header", isinstance(self.header, bool), "True or False")
        if self.skip_rows is not None:
            as_int("skip_rows", self.skip_rows, 0)
        self._check("comment", _is_ascii(comment), "the characters that start a comment, or ''")
        self._check("decimal", self.decimal in (".", ","), "'.' or ','")
        self._check(
            "time_format",
            isinstance(time_format, str) and "%f" not in time_format,
            "a format like '%d/%m/%Y', without %f",
        )
        try:
            "".encode(self.encoding)
        except (LookupError, TypeError):
            raise ValueError(f"encoding={self.encoding!r} is not a known text encoding") from None

    def _check(self, name: str, holds: bool, expected: str) -> None:
        if getattr(self, name) is not None and not holds:
            raise ValueError(f"{name}={getattr(self, name)!r}: expected {expected}")

    @property
    def comment_marks(self) -> str:
        return "#%" if self.comment is None else self.comment


def _is_ascii(value: object) -> bool:
    return isinstance(value, str) and value.isascii()
