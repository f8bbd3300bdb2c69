"""What commands share: the workspace, the choice of output, and the way that they are declared."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, wraps
from pathlib import Path
from typing import Any
lazy from difflib import get_close_matches

import click
from msgspec.structs import asdict

from vibegit.cli import output
from vibegit.cli.output import Line
from vibegit.model.text import count
lazy from vibegit.cli import candidates
lazy from vibegit.operations.workspace import Workspace

Callback = Callable[..., Any]


class App:
    """What every command is given: the workspace, and the way to print."""

    def __init__(self) -> None:
        self.console = output.Terminal()
        self.json = False

    @cached_property
    def space(self) -> Workspace:
        gc.freeze()  # `main` turned collection off for the imports, whose objects all stay
        gc.set_threshold(100_000)
        gc.enable()
        return Workspace(Path.cwd(), self.console)

    def integrity(self) -> dict[str, Any]:
        """Warns of the ledger's problems, and returns them for the output. A query goes on without faulty commits."""
        problems = self.space.ledger.problems()
        if problems:
            self.console.warn(f"the ledger has {count(len(problems), 'problem')}; see `git vibe verify`")
        return {"ok": not problems, "problems": [asdict(problem) for problem in problems]}

    def show(self, schema: str, data: Mapping[str, Any], text: Callable[[Any], Iterable[Line]]) -> None:
        """Prints the data as JSON, or as the lines that `text` makes of it, so people and scripts see the same."""
        self.console.clear()
        if self.json:
            output.print_json(schema, data)
        else:
            output.print_lines(text(data))


class Command(click.Command):
    """A command whose help ends in an example."""

    def __init__(self, *args: Any, example: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.example = example

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            formatter.write("".join(f"  {line}\n" for line in self.example.splitlines()))

    def invoke(self, ctx: click.Context) -> Any:
        """Refuses arguments that are not UTF-8, since they can end up in the ledger. Paths are exempt."""
        for param in self.params:
            given = ctx.params.get(param.name or "")
            values = given if isinstance(given, tuple) else (given,)
            for value in values:
                if isinstance(value, str) and value != value.encode(errors="replace").decode():
                    raise click.BadParameter("it is not valid UTF-8", ctx, param)
        return super().invoke(ctx)


class Group(Command, click.Group):
    """Lists its commands in the order of their declaration. The first lends it an example."""

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        super().add_command(cmd, name)
        self.example = self.example or getattr(cmd, "example", "")

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(each.info_name or "", summary(each.command)) for each in children(ctx)])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and self.get_command(ctx, args[0]) is None:
            raise _unknown(ctx, args[0])
        return super().resolve_command(ctx, args)


def summary(command: click.Command) -> str:
    return command.get_short_help_str(200)


def children(ctx: click.Context) -> Iterator[click.Context]:
    """The commands of a group that help shows."""
    if isinstance(group := ctx.command, click.Group):
        for name in group.list_commands(ctx):
            if (found := group.get_command(ctx, name)) and not found.hidden:
                yield click.Context(found, ctx, name)


def descendants(ctx: click.Context) -> Iterator[click.Context]:
    for child in children(ctx):
        yield child
        yield from descendants(child)


def _unknown(ctx: click.Context, name: str) -> click.UsageError:
    """The error for an unknown command. It suggests subcommands too: `seal` is easily typed without `ship`."""
    paths: dict[str, str] = {}
    for each in (*children(ctx), *descendants(ctx)):
        paths.setdefault(each.info_name or "", each.command_path)
    message = f"`{ctx.command_path}` has no command '{name}'"
    if nearest := get_close_matches(name, paths, n=1, cutoff=0.7):
        message += f"; did you mean `{paths[nearest[0]]}`?"
    return click.UsageError(message, ctx)


def command(
    name: str, example: str, group: click.Group | None = None, **settings: Any
) -> Callable[[Callback], Command]:
    """Declares a command that takes `--json`, and is called with the App. What it returns is the exit code."""

    def decorate(callback: Callback) -> Command:
        @wraps(callback)
        def call(json: bool, **options: Any) -> Any:
            app = click.get_current_context().obj
            app.json = json or click.get_current_context().meta.get("json", False)
            return callback(app, **options)

        made = click.command(name, cls=Command, example=example, **settings)(call)
        made.params.append(click.Option(["--json"], is_flag=True, help="Print one JSON object."))
        if group:
            group.add_command(made)
        return made

    return decorate


def stack(*decorators: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    """Joins several decorators into one."""

    def decorate(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return decorate


def completer(source: str, *args: str) -> Callback:
    """What `shell_complete` takes. `source` names a function of `candidates`, which only completion imports."""

    def complete(ctx: click.Context, param: click.Parameter, fragment: str) -> Any:
        return getattr(candidates, source)(ctx, fragment, *args)

    return complete


def id_argument(name: str, *kinds: str, required: bool = True) -> Callable[[Callback], Callback]:
    """An id of one of these kinds, or a unique prefix or suffix of one."""
    return click.argument(name, required=required, shell_complete=completer("ids", *kinds))
