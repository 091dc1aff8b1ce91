"""The shape of a JSON object, and the paths of the values in it."""

from collections.abc import Callable, Iterator
from enum import Enum
from operator import itemgetter
from typing import Any, NamedTuple

from streamer.errors import StreamerError

MAX_DEPTH = 8  # of objects and lists of them
MAX_FIELDS = 256  # in one object and those within it
MAX_NAME_CHARACTERS = 8000  # of all their paths
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep: send only the samples"
_TOO_MANY = f"it has more than {MAX_FIELDS} fields, or very long names: send only the samples"
# As ROS and Protocol Buffers write a time.
_SPLIT_TIMES = (("sec", "nanosec"), ("secs", "nsecs"), ("sec", "nsec"), ("seconds", "nanos"))

Shape = tuple[Any, ...]  # the keys, and then a key with its shape or kind for each container
Getter = Callable[[Any], Any]


class Kind(str, Enum):  # noqa: UP042  # it is hashed as quickly as text
    """What a path leads to."""

    VALUE = "value"
    COLUMN = "column"  # a list of values
    TRIPLE = "triple"  # a list of three
    RECORDS = "records"  # a list of objects or of lists
    SPLIT_TIME = "split time"

    __hash__ = str.__hash__


_COLUMN = Kind.COLUMN
_TRIPLE = Kind.TRIPLE
_RECORDS = Kind.RECORDS


class Leaf(NamedTuple):
    """One value in an object, at any depth."""

    name: str  # its path, with dots
    path: tuple[str | int, ...]
    kind: Kind = Kind.VALUE
    parts: tuple[str, ...] = ()  # of a split time

    def getter(self) -> Getter:
        get = getter_of(self.path)
        if not self.parts:
            return get
        parts = itemgetter(*self.parts)
        return lambda document: _joined_time(*parts(get(document)))


def shape_of(document: dict[str, Any], depth: int = 1) -> Shape:
    """All that decides where the samples are, in a form that can be a cache's key."""
    shape: Shape = tuple(document)
    if len(shape) > MAX_FIELDS:
        raise StreamerError(_TOO_MANY)
    for key, value in document.items():
        kind = type(value)
        if kind is dict:
            if depth >= MAX_DEPTH:
                raise StreamerError(TOO_DEEP)
            shape += ((key, shape_of(value, depth + 1)),)
        elif kind is list:
            if value and type(value[0]) in (dict, list):
                shape += ((key, _RECORDS),)
            else:
                shape += ((key, _TRIPLE if len(value) == 3 else _COLUMN),)
    return shape


def leaves_of(shape: Shape) -> list[Leaf]:
    """The shallowest first.

    >>> [leaf.name for leaf in leaves_of(shape_of({"a": {"x": 0, "y": [1]}, "t": 0}))]
    ['t', 'a.x', 'a.y']
    """
    leaves: list[Leaf] = []
    characters = 0
    for leaf in _leaves(shape, ()):
        leaves.append(leaf)
        characters += len(leaf.name)
        if len(leaves) > MAX_FIELDS or characters > MAX_NAME_CHARACTERS:
            raise StreamerError(_TOO_MANY)
    return sorted(leaves, key=lambda leaf: len(leaf.path))


def _leaves(shape: Shape, above: tuple[str, ...]) -> Iterator[Leaf]:
    containers: dict[str, Any] = dict(item for item in shape if type(item) is tuple)
    for key in shape[: len(shape) - len(containers)]:
        path = (*above, key)
        inner = containers.get(key, Kind.VALUE)
        if isinstance(inner, Kind):
            yield Leaf(".".join(path), path, inner)
        elif parts := next((pair for pair in _SPLIT_TIMES if {*pair} == {*inner}), None):
            yield Leaf(".".join(path), path, Kind.SPLIT_TIME, parts)
        elif inner:
            yield from _leaves(inner, path)
        else:
            yield Leaf(".".join(path), path)


def getter_of(path: tuple[str | int, ...]) -> Getter:
    if len(path) == 1:
        return itemgetter(path[0])
    if len(path) == 2:
        first, second = path
        return lambda document: document[first][second]
    above = getter_of(path[:-1])
    last = path[-1]
    return lambda document: above(document)[last]


def _joined_time(seconds: Any, nanoseconds: Any) -> float | None:
    try:
        return float(seconds) + float(nanoseconds) / 1e9
    except TypeError, ValueError, OverflowError:
        return None
