"""Commands whose help shows what to type after an option, in place of a Python type."""

from functools import partial
from typing import Any

from typer.core import TyperCommand, TyperGroup

_PLACEHOLDERS = {
    "<bool>": "",  # a flag takes no value
    "<int range>": "<int>",
    "<float>": "<number>",
    "<float range>": "<number>",
    "<str>": "<text>",
    "<list[str]>": "<text>",
    "<list[Path]>": "<path>",
}


def _placeholder(parameter: Any, ctx: Any) -> str:
    usual = parameter.metavar or parameter.display_type(ctx)
    return _PLACEHOLDERS.get(usual, usual)


def _name_values(parameters: list[Any]) -> None:
    # A metavar would not do, since Typer takes that of an argument for its name.
    for one in parameters:
        one.display_type_rich = partial(_placeholder, one)
        # [0<=x<=65535] crowds out the text, and a wrong value is answered with its limits.
        one._get_constraint_help = list  # noqa: SLF001


class Command(TyperCommand):
    """One command, such as `streamer run`."""

    def format_help(self, context: Any, formatter: Any) -> None:
        _name_values(self.get_params(context))
        super().format_help(context, formatter)


class Overview(TyperGroup):
    """`streamer` itself, which lists the commands."""

    def format_help(self, context: Any, formatter: Any) -> None:
        _name_values(self.get_params(context))
        super().format_help(context, formatter)
