"""The `intent-model` command. A command's module imports nothing heavy until it runs, so `--help` is instant."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from intent_model import __version__
from intent_model.commands.flags import CommandParser
from intent_model.cores import cpu_quota, usable_cores
from intent_model.errors import InputError, missing_package
from intent_model.text.terminal import printable

COMMANDS = (
    "train", "predict", "evaluate", "cross-validate", "check", "calibrate", "suggest", "discover", "review",
    "compare", "export", "serve", "push",
)  # fmt: skip


def main(words: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot take every label
        sys.stdout.reconfigure(errors="backslashreplace")
    run, options = parse(list(sys.argv[1:] if words is None else words))
    _tune_memory()
    if cpu_quota():  # NumPy and the tokenizer would start a thread for each of the host's cores
        for name in "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS":
            os.environ.setdefault(name, str(usable_cores()))
    try:
        run(**options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        _drop_unwritten_output()
    except (InputError, OSError, ModuleNotFoundError) as error:
        _drop_unwritten_output()
        message = missing_package(str(error.name)) if isinstance(error, ModuleNotFoundError) else error
        if os.environ.get("LOCAL_RANK", "0") == "0":  # once on each machine
            print(f"error: {printable(str(message))}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def parse(words: list[str]) -> tuple[Callable[..., None], dict[str, Any]]:
    """A command's function, and its keyword arguments."""
    parser = CommandParser("intent-model", description="Turn labelled utterances into an intent classifier.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    modules = {name: import_module(f"intent_model.commands.{name.replace('-', '_')}") for name in COMMANDS}
    for name, module in modules.items():
        module.declare(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    if not words or words[0] not in modules:
        parser.parse_args(words or ["--help"])
    return modules[words[0]].run, commands.choices[words[0]].options_in(words[1:])


def _tune_memory() -> None:
    """A command has its process to itself, so it may do what a library must not."""
    # Libraries and rows are millions of objects that live to the end. Sweeping them again and again takes seconds.
    gc.set_threshold(50_000)
    atexit.register(_skip_last_sweep)
    # Once glibc has freed a block this large, it keeps each batch's memory for the next: see mallopt(3).
    bytes(31 * 2**20)


def _skip_last_sweep() -> None:
    """Triton, which torch imports, would list the objects that are left as leaks. The command has had its say."""
    gc.freeze()
    with suppress(OSError, ValueError):
        print(end="", file=sys.stderr, flush=True)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _drop_unwritten_output() -> None:
    """Python would try to write it again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
