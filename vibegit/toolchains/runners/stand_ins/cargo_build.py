"""Has cargo build test programs, and learns how it would start them.

cargo is given a recorder as its target runner and as rustdoc. So it runs no test, and the stand-in can then start each
program itself, with cargo's own folder and variables but with arguments for that program alone.
"""

import json
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from vibegit.toolchains.journal import without_colour
from vibegit.toolchains.runners.stand_ins import cargo_recorder, libtest
from vibegit.toolchains.runners.stand_ins.cargo_command import CHOOSE_PACKAGES, CHOOSE_TARGETS, Command
from vibegit.toolchains.runners.stand_ins.cargo_targets import Described, Target
from vibegit.toolchains.runners.stand_ins.options import Option, Options
from vibegit.toolchains.runners.stand_ins.process import Line, Process
from vibegit.toolchains.runners.stand_ins.step import Step

_RECORDER = [sys.executable, "-I", "-S", cargo_recorder.__file__]


class Launch(NamedTuple):
    target: Target
    command: list[str]
    folder: str
    env: dict[str, str]
    heading: Line  # what cargo said of it


class _Profile(msgspec.Struct, frozen=True):
    test: bool = False


class _Diagnostic(msgspec.Struct):
    level: str
    rendered: str | None = None


class _Message(msgspec.Struct):
    reason: str
    manifest_path: str = ""
    target: Described | None = None
    executable: str | None = None
    profile: _Profile = _Profile()
    message: _Diagnostic | None = None
    success: bool = False


@dataclass
class Build:
    is_built: bool = False
    launches: list[Launch] = field(default_factory=list)
    errors: dict[Path, str] = field(default_factory=dict)  # the compiler's first, by the root of the target
    complaints: list[str] = field(default_factory=list)  # all that cargo itself said
    has_other_launches: bool = False  # of targets that were not asked about
    is_unobserved: bool = False  # cargo did not begin to build, or the project has a target runner of its own

    def error_of(self, target: Target) -> str:
        """Why the target was not built: its own error, or else another's, or else what cargo said."""
        if target.root in self.errors:
            return self.errors[target.root]
        if self.errors:
            return next(iter(self.errors.values()))
        return libtest.error_in(without_colour("".join(self.complaints)))


def narrowed(command: Command, targets: Sequence[Target], *, by_package: bool) -> Command:
    """The command for these targets alone."""
    options = command.options.without(*CHOOSE_TARGETS)
    flags = [target.flag for target in targets]
    if by_package and not options.has("features"):  # which may name a feature that only another package has
        options = options.without(*CHOOSE_PACKAGES)
        flags += [f"--package={target.package}" for target in targets]
    added = (Option("narrowed", None, (flag,)) for flag in dict.fromkeys(flags))
    return command._replace(options=Options((*options, *added)))


class Builder:
    """Starts cargo once, and gathers what it built and would have run."""

    def __init__(self, step: Step, command: Command, targets: Sequence[Target]) -> None:
        self._step, self._command, self._targets = step, command, targets
        self._wants_json = any("json" in form for form in command.options.values("message-format"))
        self._programs: dict[str, Target] = {}
        self._records: list[tuple[str, Line]] = []
        self._held = Line("")  # the last line on stderr, which may be the heading of a launch
        self._has_begun = False
        self._build = Build()

    def run(self) -> Build:
        process = Process(self._words(), self._step.env | {"RUSTDOC": str(self._write_rustdoc())})
        for line in process.lines():
            if line.is_error:
                self._read_error(line)
            else:
                self._read_message(line)
        self._held.show()
        build = self._build
        exit_code = process.exit_code()
        build.launches = [launch for record in self._records if (launch := self._launch(*record))]
        build.has_other_launches = len(build.launches) < len(self._records)
        started = {launch.target for launch in build.launches}
        is_recorded = exit_code == 0 and started >= set(self._programs.values())
        build.is_unobserved = not self._has_begun or (build.is_built and not is_recorded)
        return build

    def _words(self) -> list[str]:
        start, options, rest = self._command
        words = [self._step.program, *start.words(), "test"]
        words += ["--config", f"target.'cfg(all())'.runner={json.dumps(_RECORDER, ensure_ascii=False)}"]
        if not self._wants_json:
            form = "json-diagnostic-short" if options.last("message-format") == "short" else "json"
            words.append(f"--message-format={form}")
            options = options.without("message-format")
        return [*words, *options.words(), "--", *rest]

    def _write_rustdoc(self) -> Path:
        """Writes a rustdoc that records a run of doctests, and passes any other use on."""
        real = self._step.env.get("RUSTDOC") or self._step.env.get("CARGO_BUILD_RUSTDOC") or "rustdoc"
        lines = (
            f'for word; do [ "$word" = --test ] && exec {shlex.join([*_RECORDER, real])} "$@"; done',
            f'exec {shlex.quote(real)} "$@"',
        )
        return self._step.write_script(".rustdoc", lines)

    def _read_error(self, line: Line) -> None:
        if line.text.startswith(cargo_recorder.MARK):
            self._records.append((line.text.removeprefix(cargo_recorder.MARK), self._held))
            self._held = Line("")
            return
        self._held.show()
        self._held = line
        self._build.complaints.append(line.text)

    def _read_message(self, line: Line) -> None:
        try:
            message = msgspec.json.decode(line.text, type=_Message)
        except ValueError:
            line.show()
            return
        if self._wants_json:
            line.show()
        self._has_begun = True
        if message.success:
            self._build.is_built = True
        if message.target is None:
            return
        if message.message:
            self._note_diagnostic(message.target, message.message)
        if message.executable and message.profile.test:
            self._note_program(message.target, Path(message.manifest_path), message.executable)

    def _note_diagnostic(self, target: Described, diagnostic: _Diagnostic) -> None:
        if not diagnostic.rendered:
            return
        if not self._wants_json:
            Line(diagnostic.rendered, is_error=True).show()
        if diagnostic.level.startswith("error"):
            self._build.errors.setdefault(Path(target.src_path), diagnostic.rendered)

    def _note_program(self, built: Described, manifest: Path, executable: str) -> None:
        for target in self._targets:
            if (target.kind, target.name, target.manifest) == (built.plain_kind, built.name, manifest):
                self._programs[executable] = target

    def _launch(self, record: str, heading: Line) -> Launch | None:
        recorded = json.loads(record)  # which, unlike msgspec, keeps bytes that are not UTF-8
        command, env = recorded["command"], recorded["env"]
        target = self._programs.get(command[0])
        if target is None and "--crate-name" in command:
            folder = Path(env.get("CARGO_MANIFEST_DIR", ""))
            docs = (each for each in self._targets if each.kind == "doc" and each.manifest.parent == folder)
            target = next(docs, None)
            command = _without_recorder(command)
        if target is None:
            return None
        env = {name: value for name, value in env.items() if name not in ("RUSTDOC", "CARGO_MAKEFLAGS")}
        return Launch(target=target, command=command, folder=recorded["folder"], env=env, heading=heading)


def _without_recorder(rustdoc: list[str]) -> list[str]:
    """Takes the recorder out of rustdoc's command, where cargo put an option and a value for each of its words."""
    if cargo_recorder.__file__ not in rustdoc:
        return rustdoc
    end = rustdoc.index(cargo_recorder.__file__) + 1
    return rustdoc[: end - 2 * len(_RECORDER)] + rustdoc[end:]
