"""The one door to the git program, and where the user's repository is."""

import os
import re
import subprocess
from collections.abc import Mapping
from functools import cached_property
from mmap import ACCESS_READ, mmap
from pathlib import Path

from vibegit.model.errors import Refusal

# git sets these for its hooks. A child that inherits them works on the wrong repository.
LOCATORS = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
)  # fmt: skip


def unlocated_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in LOCATORS}


def locators() -> dict[str, str]:
    return {name: os.environ[name] for name in LOCATORS if name in os.environ}


class GitFailed(Refusal):
    def __init__(self, command: str, reason: str) -> None:
        super().__init__("git_failed", f"git {command} failed: {reason}", "fix what git reports, and try again")
        self.reason = reason


class Git:
    """git in one folder. The user's hooks fire only where a caller asks for them."""

    def __init__(self, cwd: Path, env: Mapping[str, str] | None = None, config: Mapping[str, str] | None = None):
        self.cwd, self._env, self._config = cwd, dict(env or {}), dict(config or {})

    def using(self, env: Mapping[str, str] | None = None, config: Mapping[str, str] | None = None) -> "Git":
        return Git(self.cwd, {**self._env, **(env or {})}, {**self._config, **(config or {})})

    def call(self, *args: str, stdin: bytes = b"", hooks: bool = False) -> subprocess.CompletedProcess[bytes]:
        config = self._config if hooks else {"core.hooksPath": os.devnull, **self._config}
        options = [word for name, value in config.items() for word in ("-c", f"{name}={value}")]
        env = {**unlocated_environment(), "GIT_NO_REPLACE_OBJECTS": "1", **self._env}
        return subprocess.run(["git", *options, *args], cwd=self.cwd, env=env, input=stdin, capture_output=True)

    def raw(self, *args: str, stdin: bytes = b"", hooks: bool = False) -> bytes:
        done = self.call(*args, stdin=stdin, hooks=hooks)
        if done.returncode:
            raise GitFailed(args[0], (done.stderr + done.stdout).decode(errors="replace").strip())
        return done.stdout

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin)).removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        """The output, or None where git says no."""
        done = self.call(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def paths(self, command: str, *args: str) -> list[str]:
        return self.text(command, "-z", *args).split("\0")[:-1]

    def commit(self, revision: str) -> str | None:
        return self.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def refs(self, *patterns: str) -> dict[str, str]:
        return ref_table(self.text("for-each-ref", "--format=%(objectname) %(refname)", *patterns))


def ref_table(listing: str) -> dict[str, str]:
    return {name: id_ for id_, name in (line.split() for line in listing.splitlines())}


def nul_separated(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


class Repository:
    """The repository that a command was started in."""

    def __init__(self, cwd: Path, *, from_environment: bool = True) -> None:
        located = locators() if from_environment else {}
        here = Git(cwd, located)
        try:
            common, gitdir, algorithm, *up = here.text(
                "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", "--show-object-format",
                "--is-inside-work-tree", "--show-cdup",
            ).split("\n")  # fmt: skip
        except GitFailed as error:
            raise _unopened(error.reason) from None
        self.common, self.gitdir = Path(common), Path(gitdir)
        if algorithm != "sha1":
            raise _unsupported("SHA-256 object ids", "use a repository made with `git init --object-format=sha1`")
        if (self.common / "reftable").is_dir():
            raise _REFTABLE
        self.top = (cwd / up[1]).resolve() if up[0] == "true" else None
        self.local = self.common / "vibe"  # all that is kept here is disposable or stays on this machine
        pinned = {"GIT_DIR": gitdir, **({"GIT_WORK_TREE": str(self.top)} if self.top else {})}
        self._git = Git(self.top or self.gitdir, pinned if "GIT_DIR" in located else {})

    @property
    def git(self) -> Git:
        """A detached run can outlive the linked worktree that launched it."""
        return self._git if self._git.cwd.exists() else Git(self.common)

    @property
    def checkout(self) -> Path:
        if self.top is None:
            raise Refusal("no_work_tree", "this command needs a working tree", "run it in a clone's checkout")
        return self.top

    def ref(self, name: str) -> str | None:
        """Reads an ordinary ref itself, loose or packed, which spares most queries a process."""
        try:
            value = (self.common / name).read_text(errors="replace").strip()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return self._packed(name)
        return (
            value if re.fullmatch("[0-9a-f]{40}", value) else self.git.maybe("rev-parse", "--quiet", "--verify", name)
        )

    def _packed(self, name: str) -> str | None:
        try:
            with (self.common / "packed-refs").open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as refs:
                end = refs.find(os.fsencode(f" {name}\n"))
                return refs[end - 40 : end].decode() if end > 0 else None
        except (FileNotFoundError, ValueError):  # an empty file cannot be mapped
            return None

    def commit(self, revision: str) -> str:
        if found := self.git.commit(revision):
            return found
        if revision == "HEAD":
            raise Refusal("no_commit", "this repository has no commit yet", "git add -A && git commit")
        raise Refusal("unknown_revision", f"'{revision}' does not name a commit", "see `git branch --all`")

    @cached_property
    def settings(self) -> dict[str, str]:
        """The user's git configuration, with keys as git prints them."""
        listing = os.fsdecode(self.git.raw("config", "--list", "-z", hooks=True))  # or it would list our own override
        return {key: value for key, _, value in (item.partition("\n") for item in listing.split("\0")[:-1])}

    @property
    def is_partial(self) -> bool:
        return any(key.endswith((".promisor", ".partialclone")) for key in self.settings)

    @cached_property
    def identity(self) -> str:
        """`Name <address>`, for commits."""
        ident = self.git.maybe("var", "GIT_COMMITTER_IDENT")
        text = ident.rsplit(" ", 2)[0] if ident else "git vibe <git-vibe@localhost>"
        return text.encode(errors="replace").decode()


def _unsupported(what: str, hint: str) -> Refusal:
    return Refusal("unsupported_repository", f"this repository uses {what}, which libgit2 cannot read", hint)


_REFTABLE = _unsupported("the reftable ref format", "convert it: git refs migrate --ref-format=files")


def _unopened(reason: str) -> Refusal:
    if "refstorage" in reason.lower():
        return _REFTABLE
    hint = "change to a git repository, or run `git init`; `git vibe demo` needs none"
    return Refusal("no_repository", reason.removeprefix("fatal: "), hint)
