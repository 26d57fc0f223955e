"""MkDocs hooks: a page for each command and each public module, and formulas as MathML."""

import html
import inspect
import io
import os
import re
import textwrap
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from latex2mathml.converter import convert
from mkdocs.structure.files import File
from pygments.formatters import HtmlFormatter

from minrisk import cli

INDEX = Path(__file__).resolve().parents[1] / "docs" / "reference" / "python.md"
MODULES = re.findall(r"^## `(\S+)`$", INDEX.read_text("utf-8"), re.MULTILINE)
# What other packages call on a `Policy`, and users don't.
INTERNAL = {"allocated", "decided", "refuse_log", "seen", "seen_or", "settled", "spec", "suggested"}


def on_config(config):
    reference = next(part["Reference"] for part in config.nav if "Reference" in part)
    commands, python = reference[0]["Commands"], reference[1]["Python"]
    commands[1:] = [f"reference/commands/{name}.md" for name in cli.COMMANDS]
    python[1:] = [f"reference/python/{name}.md" for name in MODULES]


def on_files(files, config):
    pages = {f"commands/{name}": command_page(name) for name in cli.COMMANDS}
    pages |= {f"python/{name}": module_page(import_module(name)) for name in MODULES}
    for name, text in pages.items():
        files.append(File.generated(config, f"reference/{name}.md", content=text))
    colours = HtmlFormatter(style="friendly", nobackground=True).get_style_defs(".highlight")
    files.append(File.generated(config, "highlight.css", content=colours))


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "reference/python.md":
        return re.sub(r"^## `(\S+)`\n(.*?)(?=^## |\Z)", _linked, markdown, flags=re.M | re.S)
    markdown = markdown.replace("```output\n", "```text\n")
    return re.sub(r"^```math\n(.*?)^```$", _formula, markdown, flags=re.M | re.S)


def _formula(block: re.Match[str]) -> str:
    if "\\" in (markup := convert(block[1], display="block")):
        raise ValueError(f"a command in this formula has no MathML: {block[1]}")
    return f"<div>{markup}</div>"


def _linked(section: re.Match[str]) -> str:
    page = f"python/{section[1]}.md"
    names = re.sub(r"`(\w+)`", rf"[`\1`]({page}#\1)", section[2])
    return f"## [`{section[1]}`]({page})\n{names}"


def command_page(name: str) -> str:
    with patch.dict(os.environ, COLUMNS="96"), redirect_stdout(io.StringIO()) as printed:
        cli.main([name, "--help"])
    return f"# minrisk {name}\n\n```text\n{printed.getvalue().strip()}\n```\n"


def module_page(module: ModuleType) -> str:
    parts = [f"# {module.__name__}", _prose(module.__doc__)]
    for name in sorted(module.__all__, key=str.lower):
        # The anchor keeps its case, since `Forecast` and `forecast` are two things.
        parts += [f'<a id="{name}"></a>', f"## `{name}`", *_entry(name, getattr(module, name))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _entry(name: str, thing: object) -> Iterator[str]:
    if inspect.ismodule(thing):
        yield f"See [`{thing.__name__}`]({thing.__name__}.md)."
    elif not _ours(thing):
        yield f"A name for the type `{thing}`."
    else:
        call = textwrap.fill(name + _signature(thing), 88, subsequent_indent="    ")
        yield f"```python\n{call}\n```"
        if not (thing.__doc__ or "").startswith(f"{name}("):  # as a dataclass has by default
            yield _prose(thing.__doc__)
        if inspect.isclass(thing):
            yield from _members(thing)


def _ours(thing: object) -> bool:
    return (getattr(thing, "__module__", None) or "").startswith("minrisk")


def _signature(function) -> str:
    """The parameters and their defaults. Annotations are left to the reader's editor."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # an exception with no constructor of its own
        return ""
    parameters = [
        each.replace(annotation=each.empty)
        for name, each in signature.parameters.items()
        if name not in ("self", "cls")
    ]
    shown = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    return re.sub(r"<function (\S+) at \w+>", r"\1", shown)


def _members(cls: type) -> Iterator[str]:
    """The methods and properties written in minrisk, but for those of a public base."""
    bases = [base for base in cls.__mro__ if _ours(base)]
    parent = next((base for base in bases[1:] if _home(base)), None)
    names = {name for base in bases for name in vars(base)} - set(dir(parent)) - INTERNAL
    names -= {field.name for field in fields(cls)} if is_dataclass(cls) else set()
    if parent:
        link = f"[`{parent.__name__}`]({_home(parent)}.md#{parent.__name__})"
        yield f"It has the methods of {link}."
    for name in sorted(name for name in names if not name.startswith("_")):
        member = inspect.getattr_static(cls, name)
        if isinstance(member, property | cached_property):
            label = name
        elif inspect.isroutine(member) and _ours(getattr(cls, name)):
            label = name + _signature(getattr(cls, name))
        else:
            continue
        versions = (vars(base)[name] for base in bases if name in vars(base))
        text = _prose(next((each.__doc__ for each in versions if each.__doc__), None))
        yield f"- **`{label}`** {textwrap.indent(text, '    ').lstrip()}"


@cache
def _home(cls: type) -> str | None:
    """The public module that lists a class."""
    for module in map(import_module, MODULES):
        if cls.__name__ in module.__all__ and getattr(module, cls.__name__) is cls:
            return module.__name__
    return None


def _prose(docstring: str | None) -> str:
    """A docstring as Markdown. Its `Args` become a list, and its formulas are kept from markup."""
    paragraphs = []
    for paragraph in inspect.cleandoc(docstring or "").split("\n\n"):
        if paragraph.startswith("Args:\n"):
            items = re.findall(r"^    ([*\w]+): (.*(?:\n {5,}.*)*)", paragraph, re.MULTILINE)
            paragraph = "\n".join(f"- `{k}`: {_escaped(' '.join(v.split()))}" for k, v in items)
        elif not paragraph.startswith("    "):
            paragraph = _escaped(paragraph)
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def _escaped(text: str) -> str:
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"([*_\[])", r"\\\1", html.escape(p, quote=False)) for p in pieces[::2]]
    return "".join(pieces)
