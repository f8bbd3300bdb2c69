"""Puts a stand-in for a program first on PATH."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import msgspec
import tree_sitter

import vibegit
from vibegit.toolchains.journal import VARIABLE

_SCRIPT = """#!/bin/sh
if [ "${variable}" = {folder} ]; then
    for word; do
        case $word in {words}) exec {python} "$0" {real} "$@" ;; esac
    done
fi
exec {real} "$@"
"""


def install(env: dict[str, str], folder: Path, program: str, *, module: str, words: str) -> Path | None:
    """Writes a stand-in and puts it on `env`'s PATH. Returns it, or None if the program is not on PATH."""
    stand_ins = folder / "stand-ins"
    path = [entry for entry in env.get("PATH", os.defpath).split(os.pathsep) if entry != str(stand_ins)]
    real = shutil.which(program, path=os.pathsep.join(path))
    if real is None:
        return None
    stand_ins.mkdir(exist_ok=True)
    write_stand_in(stand_ins / program, Path(real).absolute(), folder, module=module, words=words)
    env["PATH"] = os.pathsep.join((str(stand_ins), *path))
    return stand_ins / program


def write_stand_in(path: Path, real: Path, folder: Path, *, module: str, words: str) -> None:
    """Writes a script that starts the `main(step)` of `module` in place of the real program.

    That is started only for a command with a word that matches `words`, a shell pattern, so that other uses of the
    program stay quick.
    """
    script = _SCRIPT.format(
        variable=VARIABLE,
        folder=shlex.quote(str(folder)),
        words=words,
        python=shlex.join(_python(module)),
        real=shlex.quote(str(real)),
    )
    path.write_bytes(os.fsencode(script))
    path.chmod(0o755)


def _python(module: str) -> list[str]:
    """Starts our own Python, deaf to the project's settings, yet able to find us however we were installed."""
    homes = sorted({str(Path(package.__path__[0]).parent) for package in (vibegit, msgspec, tree_sitter)})
    code = (
        f"import sys; sys.path += {homes!r}; from {__package__} import {module}, step; "
        f"sys.exit({module}.main(step.Step(sys.argv[1], sys.argv[2], sys.argv[3:])))"
    )
    return [sys.executable, "-I", "-c", code]
