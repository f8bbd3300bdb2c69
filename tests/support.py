"""Real repositories, keys and processes for the tests. Each clone has a home of its own."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[1]
LEDGER = "refs/vibe/ledger"

# With VIBE_TEST_GIT3 set, every clone has the defaults of Git 3. The git on PATH must be 2.45 or later.
GIT3 = bool(os.environ.get("VIBE_TEST_GIT3"))
_GIT3_FORMATS = {"GIT_DEFAULT_HASH": "sha256", "GIT_DEFAULT_REF_FORMAT": "reftable"}
_GIT3_SETTINGS = "[safe]\nbareRepository = explicit\n"
ID_LENGTH = 64 if GIT3 else 40
# Git 3 would stop a test's own script from looking into a bare repository with `git -C`.
_LOOK_INSIDE = (
    'git() { test "$1" != -C || set -- -c safe.bareRepository=all "$@"; command git "$@"; }\n' if GIT3 else ""
)

# `price` forgets the tax on one item. CHECK is a quick verifier for tests that are not about pytest.
SHOP = {
    "shop.py": "def price(net):\n    return net\n\n\ndef total(items):\n    return sum(items)\n",
    "tests/test_total.py": "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
    "README.md": "# shop\n",
    ".gitignore": "__pycache__/\n",
}
TAX_TEST = "from shop import price\n\n\ndef test_tax():\n    assert price(100) == 120\n"
PYTEST = "python -m pytest -q -p no:cacheprovider"
CHECK = "python -S -c 'import shop; assert shop.price(100) == 120'"

TOKEN = "ghp_" + "a1B2" * 9  # a dummy that looks like a secret
# The ways in which editors save a text.
SAVED = {"plain": str, "CRLF": lambda text: text.replace("\n", "\r\n"), "BOM": lambda text: "\ufeff" + text}

# What worker scripts are written in.
VOCABULARY = f"""
claim() {{
    {{ echo ---; echo "run_id: $VIBE_RUN_ID"; echo "agent: $VIBE_AGENT"; echo "skill: $VIBE_SKILL"
      echo "status: $1"; shift; for line; do echo "$line"; done; echo ---; echo "Account of the work."
    }} >"$VIBE_REPORT"
}}
swap() {{ sed -e "s|$2|$3|" "$1" >"$1~" && cat "$1~" >"$1" && rm "$1~"; }}
tax() {{ swap shop.py 'return net$' 'return net * 12 // 10'; }}
tax_test() {{ printf '%s' '{TAX_TEST}' >tests/test_tax.py; }}
"""
GOOD = "tax; tax_test; claim completed"


def rows(table, *, optional):
    """A table's names as a test's parameters. CI leaves out the `optional` ones, which other tests mostly repeat."""
    assert set(optional) <= set(table)
    return [pytest.param(name, marks=pytest.mark.optional if name in optional else ()) for name in table]


def search_path():
    """The PATH on which `git vibe` is the one under test."""
    return os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))


def write(folder, files):
    """Writes each file, with the folders that it needs. Its content is text or bytes."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def write_program(path, text):
    write(path.parent, {path.name: text})
    path.chmod(0o755)


class Clone:
    """A user with a home folder, a signing key and a working tree."""

    def __init__(self, folder, git3=GIT3):
        self.home, self.path = folder / "home", folder / "shop"
        self.home.mkdir(parents=True)
        self.path.mkdir()
        (folder / "tmp").mkdir()
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": search_path(),
            "GIT_CONFIG_NOSYSTEM": "1",
            "VIBE_SANDBOX": "off",  # many workers here signal through files in the home folder
            "LC_ALL": "C.UTF-8",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            **(_GIT3_FORMATS if git3 else {}),
        }
        self.signing_key = self.home / "ship"
        (self.home / ".gitconfig").write_text(
            f"[user]\nname = {folder.name}\nemail = {folder.name}@example.test\nsigningkey = {self.signing_key}.pub\n"
            "[gpg]\nformat = ssh\n[init]\ndefaultBranch = main\n" + (_GIT3_SETTINGS if git3 else "")
        )
        self.sh("ssh-keygen -q -t ed25519 -N '' -f ~/ship")

    @classmethod
    def with_project(cls, folder, files=None, verify=CHECK, git3=GIT3):
        """With `verify=None` it has no ledger."""
        clone = cls(folder, git3)
        clone.sh("git init -q")
        clone.commit(SHOP | (files or {}))
        if verify:
            clone.vibe("init", "--verify", verify)
            clone.commit()
        return clone

    @classmethod
    def of(cls, remote, folder, options=""):
        clone = cls(folder)
        clone.sh(f"git clone -q {options} file://{remote} .")
        clone.vibe("sync")
        return clone

    def copy(self, folder):
        """The same repository and keys in another place. Global git settings and `env` start afresh."""
        clone = Clone(folder)
        for source, copy in ((self.home, clone.home), (self.path, clone.path)):
            shutil.copytree(source, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".gitconfig"))
        clone.sh("git update-index -q --refresh")
        return clone

    def exec(self, *command, env=None, cwd="", stdin=""):
        if GIT3 and (self.path / cwd / "HEAD").is_file():  # a bare repository, which must be named
            env = {"GIT_DIR": ".", **(env or {})}
        return subprocess.run(
            list(map(str, command)), cwd=self.path / cwd, env=self.env | (env or {}), input=stdin,
            capture_output=True, text=True, errors="replace", timeout=240,
        )  # fmt: skip

    def confine(self, mechanism="auto"):
        self.env["VIBE_SANDBOX"] = mechanism
        return self

    def spawn(self, *args):
        """`git vibe`, in the background and in a session of its own."""
        return subprocess.Popen(
            ["git-vibe", *map(str, args)], cwd=self.path, env=self.env, start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
        )  # fmt: skip

    def sh(self, script, **how):
        done = self.exec("sh", "-ec", _LOOK_INSIDE + VOCABULARY + script, **how)
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def refused(self, script):
        """What a script that must fail prints."""
        done = self.exec("sh", "-ec", _LOOK_INSIDE + script)
        assert done.returncode != 0, f"{script} succeeded"
        return done.stdout + done.stderr

    def vibe(self, *args, exits=0, **how):
        """The JSON that a command prints. `exits` is a code, or several."""
        cut = args.index("--") if "--" in args else len(args)
        done = self.exec("git", "vibe", *args[:cut], "--json", *args[cut:], **how)
        assert done.returncode in ((exits,) if isinstance(exits, int) else exits), done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    def refusal(self, *args, **how):
        error = self.vibe(*args, exits=4, **how)["error"]
        assert error["message"] and error["hint"]
        return error

    def write(self, files):
        write(self.path, files)

    def install(self, program, script):
        """Puts a shell script first on this user's PATH."""
        write_program(self.home / "bin" / program, f"#!/bin/sh\n{VOCABULARY}{script}\n")
        self.env["PATH"] = f"{self.home}/bin:{self.env['PATH']}"

    def commit(self, files=None):
        self.write(files or {})
        self.sh("git add -A; git commit -q --allow-empty -m 'A change'")

    def configure(self, **sections):
        """Merges keys into the configuration, and commits it."""
        import yaml

        path = self.path / ".vibe/config.yaml"
        config = yaml.safe_load(path.read_text())
        for name, value in sections.items():
            config[name] = config.get(name, {}) | value if isinstance(value, dict) else value
        self.commit({".vibe/config.yaml": yaml.safe_dump(config)})

    def add_agent(self, name, script):
        (self.home / f"{name}.sh").write_text(VOCABULARY + script)
        self.configure(agents={name: {"command": ["sh", str(self.home / f"{name}.sh")]}})

    def run(self, script, *options, **how):
        """A shell script as the worker."""
        return self.vibe(
            "run", "-p", "Add the tax.", *options, "--", "sh", "-c", VOCABULARY + script, exits=(0, 1, 3), **how
        )

    def inspect(self, run):
        return self.vibe("settlements", "inspect", run["run_id"])

    def tally(self):
        counts = self.vibe("settlements")["counts"]
        return counts["f"], counts["x"], counts["n"]

    def tip(self):
        return self.sh(f"git rev-parse {LEDGER}")

    def land(self, run):
        self.sh(f"git merge -q --no-edit refs/vibe/runs/{run['run_id']}")

    def deliver(self):
        """A proven run, merged and delivered."""
        run = self.run(GOOD)
        self.land(run)
        return self.vibe("deliver", run["run_id"])

    def deliver_and_seal(self):
        return self.vibe("ship", "seal", self.deliver()["run_id"])

    def forge(self):
        """Appends a commit to the ledger by hand, and returns it."""
        self.sh(f"git update-ref {LEDGER} $(git commit-tree -m 'f all is well' -p {LEDGER} {LEDGER}^{{tree}})")
        return self.tip()

    def publish(self):
        """Gives it a bare `origin` with its branch and its ledger."""
        remote = self.path.parent / "origin.git"
        self.sh(f"git init -q --bare {remote}; git remote add origin {remote}; git push -q -u origin main")
        self.vibe("sync")
        return remote

    def finds(self, text, remote):
        """Whether any object of the remote holds the text, reachable or not."""
        return text in self.sh(f"git --git-dir={remote} cat-file --batch-all-objects --batch")

    def enrol(self, other):
        """Returns the file that holds the other's runner key."""
        key = self.home / f"{other.home.parent.name}.pub"
        key.write_text(other.sh("git vibe trust key"))
        self.vibe("trust", "add", "--role", "runner", key)
        return key

    def pid(self, name):
        """The process id that a worker writes to a file in the home folder."""
        return int(eventually(lambda: (self.home / name).exists() and (self.home / name).read_text().strip()))


def codes(view):
    return {each["code"] for each in view.get("findings", view.get("problems"))}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
