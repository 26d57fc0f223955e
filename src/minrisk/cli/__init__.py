"""The `minrisk` command. A command imports the library only when it runs, so help is quick."""

import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

from minrisk import __version__, stopping
from minrisk.cli.output import logged_as_notes, note, print_json
from minrisk.cli.urls import hidden
from minrisk.errors import InputError, NotCertified, listing
from minrisk.passwords import masked

# Each is the function of that name in the module of that name.
COMMANDS = (
    "demo",
    "fit",
    "decide",
    "certify",
    "forecast",
    "show",
    "inspect",
    "distribution",
    "audit",
    "plan",
    "cluster",
    "reduce",
    "diagnose",
    "suggest",
    "update",
    "compare",
)


def build() -> App:
    app = App(
        name="minrisk",
        help="Least-risk decisions from a table and its costs, with a guarantee of their cost.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for place, name in enumerate(COMMANDS):
        app.command(getattr(import_module(f"minrisk.cli.{name}"), name), sort_key=place)
    app.register_install_completion_command(help="Set up completion in your shell.")
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 when done, 1 for a limit not certified, 2 for bad input."""
    with hidden(sys.argv[1:] if arguments is None else arguments) as shown:
        return _run(shown)


def _run(arguments: list[str]) -> int:
    try:
        try:
            with logged_as_notes():
                return build()(arguments, exit_on_error=False, print_error=False) or 0
        finally:
            stopping.check()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except MissingArgumentError as error:
        hint = " Put it before any option that takes several names, such as --ignore."
        note(f"error: {error}" + hint * bool(re.search(r"parameter [A-Z]+ ", str(error))))
    except NotCertified as error:
        note(f"not certified: {error}.")
        if "--json" in arguments:
            print_json({"certified": False, "text": str(error)} | vars(error))
        return 1
    except (InputError, CycloptsError) as error:
        text = str(error)
        for argument in arguments if isinstance(error, CycloptsError) else ():
            text = text.replace(argument, masked(argument))  # a stray `password=...`, say
        note("error: " + " ".join(text.splitlines()))
    except OSError as error:
        where = f": {error.filename!r}" if error.filename else ""
        note(f"error: {error.strerror or error}{where}")
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if sys.flags.dev_mode or (model := _model_file(arguments)) is None:
            raise
        note(
            f"error: can't use the model file {model!r}: {listing([repr(error)])}. Unless it has "
            "been edited, this is a fault in minrisk, which `python -X dev -m minrisk` will trace"
        )
    return 2


def _model_file(arguments: list[str]) -> str | None:
    """The one that the command was given to work from, whose fields may hold anything."""
    _, bound, _ = build().parse_args(arguments, exit_on_error=False, print_error=False)
    return bound.args[0] if list(bound.signature.parameters)[:1] == ["model"] else None
