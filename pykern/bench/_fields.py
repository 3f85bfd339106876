"""Read a JSON file so that every complaint names its place."""

import json
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from pykern.bench._errors import UsageError, quote

MAX_FILE_BYTES = 16 << 20

T = TypeVar("T")


@dataclass(frozen=True)
class Field:
    """A JSON value, with the file (and case) that holds it and its path there."""

    value: Any
    place: str
    path: str = ""

    def fail(self, problem: str) -> NoReturn:
        raise UsageError(": ".join(filter(None, (self.place, self.path, problem))))

    def __contains__(self, key: str) -> bool:
        """A null counts as left out."""
        return self._of(dict, "an object").get(key) is not None

    def __getitem__(self, key: str) -> "Field":
        if key not in self:
            self.get(key, None).fail("is missing")
        return self.get(key, None)

    def get(self, key: str, default: Any) -> "Field":
        label = key if key.isidentifier() else quote(key)
        value = self.value[key] if key in self else default
        return replace(self, value=value, path=f"{self.path}.{label}".removeprefix("."))

    def allow(self, *keys: str) -> None:
        """Refuse other keys: a misspelt one would silently change the case."""
        for key, field in self.items():
            if key not in keys:
                field.fail(f"is not a known key; here they are {', '.join(keys)}")

    def items(self) -> list[tuple[str, "Field"]]:
        return [(key, self.get(key, None)) for key in self._of(dict, "an object")]

    def __iter__(self) -> Iterator["Field"]:
        for index, value in enumerate(self._of(list, "a list")):
            yield Field(value, self.place, f"{self.path}[{index}]")

    def text(self) -> str:
        return self._of(str, "a string")

    def name(self) -> str:
        name = self.text().strip()
        # Control characters would act on the terminal that shows the name.
        if not 0 < len(name) <= 200 or {"Cc", "Cs"} & set(map(unicodedata.category, name)):
            self.fail(f"must be 1 to 200 printable characters, not {quote(name)}")
        return name

    def choice(self, allowed: Collection[str]) -> str:
        word = self.text().strip().lower()
        if word not in allowed:
            self.fail(f"must be one of {', '.join(allowed)}, not {quote(self.value)}")
        return word

    def check_version(self, version: int) -> None:
        if self.value != version:
            self.fail(f"must be {version}, the one that this pykern reads, not {quote(self.value)}")

    def flag(self) -> bool:
        return self._of(bool, "true or false")

    def number(self) -> float:
        if type(self.value) is int and self.value.bit_length() < 1024:
            return float(self.value)
        return self._of(float, "a number")

    def integer(self, low: int, high: int) -> int:
        value = self.value
        if type(value) is float and value.is_integer():
            value = int(value)
        if type(value) is not int or not low <= value <= high:
            self.fail(f"must be a whole number from {low} to {high}, not {quote(self.value)}")
        return value

    def _of(self, kind: type[T], description: str) -> T:
        if not isinstance(self.value, kind):
            self.fail(f"must be {description}, not {quote(self.value)}")
        return self.value


def read_json(path: Path) -> Field:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(f"{path}: is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        return Field(json.loads(content, object_pairs_hook=_without_repeats), str(path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {quote(key)} twice")
    return members
