"""The command line. A command imports its work when it runs, so that `--help` is instant."""

import atexit
import gc
import os
import sys
from typing import Annotated, NoReturn

import typer

from streamer.cli.analyze import analyze
from streamer.cli.classify import classify
from streamer.cli.dashboard import dashboard
from streamer.cli.demo import demo
from streamer.cli.diary import diary
from streamer.cli.evaluate import evaluate
from streamer.cli.features import features
from streamer.cli.forget import forget
from streamer.cli.groups import with_groups
from streamer.cli.help import Command, Overview
from streamer.cli.pair import pair
from streamer.cli.replay import replay
from streamer.cli.run import run
from streamer.cli.select import select
from streamer.cli.terminal import log, log_to_stderr, note_interrupts, redirect_as_utf8
from streamer.cli.train import train
from streamer.cli.watch import watch
from streamer.errors import StreamerError

COMMANDS = (
    demo,
    run,
    watch,
    dashboard,
    replay,
    pair,
    forget,
    diary,
    classify,
    features,
    train,
    evaluate,
    analyze,
    select,
)

app = typer.Typer(cls=Overview, add_completion=False, pretty_exceptions_enable=False)
for command in COMMANDS:
    app.command(cls=Command)(with_groups(command))


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Tells, live, how a person travels, from an accelerometer. Start with `streamer demo`."""
    if version:
        from importlib import metadata

        print(metadata.version("streamer"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    # Searching the libraries' objects for cycles, as they load and again at exit,
    # takes a third of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    redirect_as_utf8()
    log_to_stderr()
    interrupted = note_interrupts()
    try:
        status = app(standalone_mode=False)
        sys.stdout.flush()
    except StreamerError as error:
        _fail(str(error), 1)
    except typer.TyperException as error:
        text = error.format_message().replace("Value error, ", "").removesuffix(".")
        _fail(f"{text}. See --help.", 2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except Exception:
        if not interrupted.is_set():
            raise
        status = 130
    sys.exit(status)


def _fail(message: str, status: int) -> NoReturn:
    log.error("streamer: %s", " ".join(message.splitlines()))
    sys.exit(status)
