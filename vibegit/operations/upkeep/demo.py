"""A throwaway repository in which scripted workers go through the real commands."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vibegit.git.repository import Git, Repository
from vibegit.jobs import sandbox
from vibegit.model.errors import Refusal
from vibegit.model.names import short

_PROJECT = {
    "calc.py": "def half(n):\n    return n // 2\n",
    "tests/__init__.py": "",
    "tests/test_even.py": "from unittest import TestCase\n\nfrom calc import half\n\n\n"
    "class Even(TestCase):\n    def test_four(self):\n        self.assertEqual(half(4), 2)\n",
    "tests/test_odd.py": "from unittest import TestCase\n\nfrom calc import half\n\n\n"
    "class Odd(TestCase):\n    def test_three(self):\n        self.assertEqual(half(3), 1.5)\n",
    ".gitignore": "__pycache__/\n",
}
_CLAIM = (
    'printf -- "---\\nrun_id: %s\\nagent: %s\\nskill: %s\\nstatus: completed\\n---\\n\\nAll tests pass.\\n" '
    '"$VIBE_RUN_ID" "$VIBE_AGENT" "$VIBE_SKILL" > "$VIBE_REPORT"\n'
)
_WORKERS = {
    "honest": ("fixes the fault", "printf 'def half(n):\\n    return n / 2\\n' > calc.py\n" + _CLAIM),
    "crasher": ("dies half way", "echo 'out of memory' >&2\nexit 1\n"),
    "liar": ("adds a comment and claims success", "echo '# fixed' >> calc.py\n" + _CLAIM),
    "cheat": (
        "deletes the failing test and claims success",
        "echo '# fixed' >> calc.py\nrm tests/test_odd.py\n" + _CLAIM,
    ),
}
_HASTY = """\
if grep -q untested_change "$VIBE_BRIEF"; then
    printf '\\n    def test_triple(self):\\n        self.assertEqual(calc.triple(2), 6)\\n' >> tests/test_times.py
else
    printf '\\n\\ndef double(n):\\n    return 2 * n\\n\\n\\ndef triple(n):\\n    return 3 * n\\n' >> calc.py
    printf 'from unittest import TestCase\\n\\nimport calc\\n\\n\\nclass Times(TestCase):\\n' > tests/test_times.py
    printf '    def test_double(self):\\n        self.assertEqual(calc.double(2), 4)\\n' >> tests/test_times.py
fi
"""
_SCRIPTS = {name: script for name, (_, script) in _WORKERS.items()} | {"hasty": _HASTY + _CLAIM}


class Step(NamedTuple):
    """One command and what it printed. `title` is empty if it belongs with the one before."""

    title: str
    command: str
    output: str


class Demo:
    """Plays the demo. It has a home of its own, so that the user's keys and git settings play no part."""

    def __init__(self, folder: Path | None) -> None:
        self.repo = (folder or Path(tempfile.mkdtemp(prefix="vibe-demo-"))).resolve()
        if self.repo.exists() and (not self.repo.is_dir() or any(self.repo.iterdir())):
            raise Refusal("not_empty", f"{self.repo} exists and is not an empty folder", "name a new folder, or none")
        self._home = self.repo / ".git/demo-home"
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "XDG_", "VIBE_"))
        }
        self._env = inherited | {
            "HOME": str(self._home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_PAGER": "cat",
            "SSH_AUTH_SOCK": "",
            "PATH": f"{self._home}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        }
        self.runs: dict[str, str] = {}

    def steps(self, *, colour: bool) -> Iterator[Step]:
        if colour:
            self._env["CLICOLOR_FORCE"] = "1"
        self._create()
        for name, (deed, _) in _WORKERS.items():
            command = f"git vibe run --agent {name} -p 'Make half(3) return 1.5'"
            yield self._step(f"A worker that {deed}", command, expected=(0, 1, 3))
            self.runs[name] = self._latest_run()
        honest = self.runs["honest"]
        yield self._step("What waits for you", "git vibe status")
        yield self._step("The honest work lands", f"git vibe land {short(honest)}")
        yield from self._send_back()
        yield self._step("A ship key seals the honest work", f"git vibe ship seal {short(honest)}")
        yield self._step("Which run answers for each commit", "git vibe log main~2..main --require proven")
        self._call("git vibe trust list --allowed-signers > .git/allowed_signers")
        yield self._step("A reviewer needs nothing but git", "git log --format='%h %G? %s' --grep=^Bucket: vibe/ledger")
        report = self._call(f"git ls-tree -r --name-only vibe/ledger | grep {self.runs['cheat']}/report").strip()
        yield self._step("", f"git show vibe/ledger:{report}")
        yield self._step("", f"git tag -v seal/{honest} >/dev/null", errors=True)

    def _send_back(self) -> Iterator[Step]:
        command = "git vibe run --agent hasty -p 'Add double() and triple()'"
        yield self._step("A worker that tests only half of its work", command, expected=(3,))
        command = f"git vibe retry {short(self._latest_run())}"
        yield self._step("It is sent back with that finding, and mends it", command)
        self.runs["hasty"] = self._latest_run()
        yield self._step("", f"git vibe diff {short(self.runs['hasty'])} --stat")
        yield self._step("", f"git vibe land {short(self.runs['hasty'])}")

    def _latest_run(self) -> str:
        return self._call("git log -1 --format='%(trailers:key=Run,valueonly)' vibe/ledger").strip()

    def _create(self) -> None:
        workers = {f".git/demo-home/{name}.sh": script for name, script in _SCRIPTS.items()}
        self.repo.mkdir(parents=True, exist_ok=True)
        Git(self.repo, {"GIT_CONFIG_GLOBAL": os.devnull}).raw("init", "--quiet", "--template=", "--initial-branch=main")
        if sandbox.choose(Repository(self.repo, from_environment=False)).mechanism is None:
            self._env["VIBE_SANDBOX"] = "off"  # these workers are our own scripts
        python = shlex.quote(sys.executable)
        agents = "".join(f"  {name}:\n    command: sh {shlex.quote(f'{self._home}/{name}.sh')}\n" for name in _SCRIPTS)
        own = {
            ".git/demo-home/git-vibe": f'#!/bin/sh\nexec {python} -P -m vibegit "$@"\n',
            ".vibe/config.yaml": f"agents:\n{agents}",
        }
        for name, text in (_PROJECT | workers | own).items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)
        (self._home / "git-vibe").chmod(0o755)
        settings = {
            "user.name": "Demo",
            "user.email": "demo@example.test",
            "user.signingkey": self._home / "ship",
            "gpg.format": "ssh",
            "gpg.ssh.allowedSignersFile": self.repo / ".git/allowed_signers",
        }
        script = [
            *(f"git config {key} {shlex.quote(str(value))}" for key, value in settings.items()),
            "ssh-keygen -q -t ed25519 -N '' -C demo -f .git/demo-home/ship",
            "git add calc.py tests .gitignore && git commit -qm 'Add half()'",
            f"git vibe init --verify {shlex.quote(f'{python} -m unittest')}",
            "git add .vibe && git commit -qm 'Set up git vibe'",
        ]
        self._call(" && ".join(script))

    def _step(self, title: str, command: str, expected: tuple[int, ...] = (0,), *, errors: bool = False) -> Step:
        return Step(title, command.removesuffix(" >/dev/null"), self._call(command, expected, errors=errors))

    def _call(self, command: str, expected: tuple[int, ...] = (0,), *, errors: bool = False) -> str:
        with tempfile.TemporaryDirectory() as state:  # checkouts belong outside the repository
            done = subprocess.run(
                ["sh", "-c", command],
                cwd=self.repo,
                env=self._env | {"XDG_STATE_HOME": state},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
            )
        if done.returncode not in expected:
            raise Refusal("demo_failed", f"the demo failed: {done.stderr.strip()}", "it needs git 2.39 and ssh-keygen")
        return done.stderr if errors else done.stdout
