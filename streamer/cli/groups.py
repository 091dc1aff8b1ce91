"""Lets a command take a group of options, which is a dataclass, as one parameter."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any

from typer import Option

from streamer.server.settings import TIME_UNIT_HELP, UNIT_HELP, UNSTATED, UnitSettings


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass among the command's parameters into options of its own."""

    def gathered(**options: Any) -> None:
        _call(command, options)

    parameters = list(_spread(command))
    wrapper: Any = functools.update_wrapper(gathered, command)
    wrapper.__signature__ = inspect.Signature(parameters)
    wrapper.__annotations__ = {one.name: one.annotation for one in parameters}
    return wrapper


def _spread(function: Any) -> Iterator[inspect.Parameter]:
    """A function's own parameters, and then those of its groups."""
    parameters = inspect.signature(function).parameters.values()
    for one in parameters:
        if not is_dataclass(one.annotation):
            yield one.replace(kind=one.KEYWORD_ONLY)
    for one in parameters:
        if is_dataclass(one.annotation):
            yield from _spread(one.annotation)


def _call(function: Any, options: dict[str, Any]) -> Any:
    arguments = {}
    for name, one in inspect.signature(function).parameters.items():
        if is_dataclass(one.annotation):
            arguments[name] = _call(one.annotation, options)
        else:
            arguments[name] = options[name]
    return function(**arguments)


def _unstated(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, rich_help_panel=UNSTATED)


@dataclass(frozen=True)
class FileOptions(UnitSettings):
    """What a file does not say of itself. The environment's are meant for `run`, and not taken."""

    unit: Annotated[str | None, _unstated(UNIT_HELP)] = None
    time_unit: Annotated[str | None, _unstated(TIME_UNIT_HELP)] = None
    rate: Annotated[float | None, _unstated("Samples a second, in place of any times.")] = None
    columns: Annotated[
        str | None, _unstated("The columns of t, x, y and z, such as time,ax,ay,az or 1,2,3,4.")
    ] = None
    day_first: Annotated[
        bool | None,
        _unstated("Whether 01/02/2024 is 1 February or 2 January.", "--day-first/--month-first"),
    ] = None
    started: Annotated[
        str | None,
        _unstated("The first sample's date and time, such as 2024-03-14T09:15:20.", "--start"),
    ] = None
    only: Annotated[str | None, _unstated("Which device or sensor, of a file's several.")] = None
