"""Runs the git program, and finds the user's repository."""

import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import IO, NamedTuple

from vibegit.model import hashes
from vibegit.model.errors import Refusal

# git sets these for its hooks. A child that inherits them works on the wrong repository.
LOCATORS = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
)

_CLIENT_HOOKS = (
    "reference-transaction", "post-index-change", "post-checkout", "pre-merge-commit", "post-merge", "pre-commit",
    "prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-rewrite", "applypatch-msg", "pre-applypatch",
    "post-applypatch", "pre-push", "pre-auto-gc",
)  # fmt: skip
NO_CONFIGURED_HOOKS = {f"hook.{event}.enabled": "false" for event in _CLIENT_HOOKS}  # `core.hooksPath` misses them
_NO_HOOKS = {"core.hooksPath": os.devnull, **NO_CONFIGURED_HOOKS}


def unlocated_environment() -> dict[str, str]:
    """This process's environment without the variables that tie git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in LOCATORS}


def locators() -> dict[str, str]:
    """The variables by which this process's caller has tied git to one repository."""
    return {name: os.environ[name] for name in LOCATORS if name in os.environ}


class GitFailed(Refusal):
    """git exited with an error. `reason` is what it printed."""

    def __init__(self, command: str, reason: str) -> None:
        super().__init__("git_failed", f"git {command} failed: {reason}", "fix what git reports, and try again")
        self.reason = reason


class Git:
    """Runs git in one folder. The user's hooks fire only where a caller asks for them."""

    def __init__(self, cwd: Path, env: Mapping[str, str] | None = None, config: Mapping[str, str] | None = None):
        self.cwd = cwd
        self._env = dict(env or {})
        self._config = dict(config or {})

    @classmethod
    def at(cls, gitdir: Path) -> Git:
        """git in a git folder, with no working tree. `safe.bareRepository` can forbid git to find one by itself."""
        return cls(gitdir, env={"GIT_DIR": str(gitdir.absolute()), "GIT_IMPLICIT_WORK_TREE": "0"})

    def using(self, env: Mapping[str, str] | None = None, config: Mapping[str, str] | None = None) -> Git:
        """The same git, with more variables or settings."""
        return Git(self.cwd, env=self._env | dict(env or {}), config=self._config | dict(config or {}))

    def call(self, *args: str, stdin: bytes = b"", hooks: bool = False) -> subprocess.CompletedProcess[bytes]:
        """Runs a command, whatever its exit code."""
        command = self._command(args, hooks=hooks)
        return subprocess.run(command, cwd=self.cwd, env=self._environment(), input=stdin, capture_output=True)

    def start(
        self, *args: str, stdin: int | IO[bytes] = subprocess.PIPE, stderr: int = subprocess.DEVNULL
    ) -> subprocess.Popen[bytes]:
        """Starts a command in a session of its own, where it has no terminal and Ctrl-C does not reach it."""
        return subprocess.Popen(
            self._command(args, hooks=False),
            cwd=self.cwd,
            env=self._environment(),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )

    def unattended(self, *args: str, timeout: float | None = None) -> subprocess.CompletedProcess[bytes]:
        """Runs a command with no terminal to ask on. Raises TimeoutExpired, after ending all that it started."""
        with self.start(*args, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
            try:
                stdout, stderr = child.communicate(timeout=timeout)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL if timeout else signal.SIGTERM)  # git then unlocks
                raise
        return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)

    def _command(self, args: tuple[str, ...], *, hooks: bool) -> list[str]:
        config = self._config if hooks else _NO_HOOKS | self._config
        command = ["git"]
        for name, value in config.items():
            command += ["-c", f"{name}={value}"]
        return [*command, *args]

    def _environment(self) -> dict[str, str]:
        return {**unlocated_environment(), "GIT_NO_REPLACE_OBJECTS": "1", **self._env}

    def raw(self, *args: str, stdin: bytes = b"", hooks: bool = False) -> bytes:
        """A command's output. Raises GitFailed if it fails."""
        done = self.call(*args, stdin=stdin, hooks=hooks)
        if done.returncode:
            raise GitFailed(args[0], (done.stderr + done.stdout).decode(errors="replace").strip())
        return done.stdout

    def text(self, *args: str, stdin: bytes = b"") -> str:
        """A command's output without its last newline. Raises GitFailed if it fails."""
        return os.fsdecode(self.raw(*args, stdin=stdin)).removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        """A command's output without its last newline, or None if it fails."""
        try:
            return self.text(*args)
        except GitFailed:
            return None

    def paths(self, command: str, *args: str) -> list[str]:
        """The items that a command lists under `-z`."""
        return self.text(command, "-z", *args).split("\0")[:-1]

    def commit(self, revision: str) -> str | None:
        """The id of the commit that a revision names, if it names one."""
        return self.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def refs(self, *patterns: str) -> dict[str, str]:
        """The ids of the refs that match, by name."""
        return ref_table(self.text("for-each-ref", "--format=%(objectname) %(refname)", *patterns))


def ref_table(listing: str) -> dict[str, str]:
    """Reads lines of an id and a ref's name into ids by name."""
    return {name: id_ for id_, name in map(str.split, listing.splitlines())}


def nul_separated(paths: list[str]) -> bytes:
    """Paths as git reads them under `-z --stdin`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


class Repository:
    """The repository that a command was started in."""

    def __init__(self, cwd: Path, *, from_environment: bool = True, located: Mapping[str, str] = {}) -> None:
        """`located` are variables, such as GIT_DIR, that say where it is."""
        if from_environment:
            located = {**locators(), **located}
        common, gitdir, self.top, self.object_format, self.ref_format = _locate(Git(cwd, located))
        self.hash = hashes.BY_NAME[self.object_format]
        self.common = common  # the git folder that all worktrees share
        self.gitdir = gitdir  # this worktree's own
        self.local = common / "vibe"  # all that is kept here is disposable or stays on this machine
        if self.top is None:
            self._git = Git.at(gitdir)
        elif "GIT_DIR" in located:
            self._git = Git(self.top, {"GIT_DIR": str(gitdir), "GIT_WORK_TREE": str(self.top)})
        else:
            self._git = Git(self.top)

    @property
    def git(self) -> Git:
        """git in this worktree, or in the shared folder once that is gone: a detached run can outlive a worktree."""
        if self._git.cwd.exists():
            return self._git
        return Git.at(self.common)

    @property
    def checkout(self) -> Path:
        """The top of the working tree. Raises a Refusal in a bare repository."""
        if self.top is None:
            raise Refusal("no_work_tree", "this command needs a working tree", "run it in a clone's checkout")
        return self.top

    def ref(self, name: str) -> str | None:
        """The id that a ref holds. One in a file is read from there, since a process would add a tenth to a query."""
        if self.ref_format != "files":
            return self.git.refs(name).get(name)
        try:
            value = (self.common / name).read_text(errors="replace").strip()
        except FileNotFoundError, NotADirectoryError, IsADirectoryError:
            return self._packed_ref(name)
        if self.hash.is_id(value):
            return value
        return self.git.maybe("rev-parse", "--quiet", "--verify", name)

    def _packed_ref(self, name: str) -> str | None:
        try:
            with (self.common / "packed-refs").open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as refs:
                end = refs.find(os.fsencode(f" {name}\n"))
                return refs[end - 2 * self.hash.size : end].decode() if end > 0 else None
        except FileNotFoundError, ValueError:  # an empty file cannot be mapped
            return None

    def commit(self, revision: str) -> str:
        """The id of the commit that a revision names. Raises a Refusal if it names none."""
        if found := self.git.commit(revision):
            return found
        if revision == "HEAD":
            raise Refusal("no_commit", "this repository has no commit yet", "git add -A && git commit")
        raise Refusal("unknown_revision", f"'{revision}' does not name a commit", "see `git branch --all`")

    @cached_property
    def settings(self) -> dict[str, str]:
        """The user's git configuration, with keys as git prints them."""
        listing = os.fsdecode(self.git.raw("config", "--list", "-z", hooks=True))  # or it would list our own override
        items = (item.partition("\n") for item in listing.split("\0")[:-1])
        return {key: value for key, _, value in items}

    @property
    def empty_tree(self) -> str:
        return self.hash.id_of("tree", b"")

    @property
    def is_shallow(self) -> bool:
        return self.git.is_shallow()

    @property
    def is_partial(self) -> bool:
        """Whether this is a partial clone, which may lack blobs."""
        return any(key.endswith((".promisor", ".partialclone")) for key in self.settings)

    @cached_property
    def identity(self) -> str:
        """`Name <address>`, for commits."""
        ident = self.git.maybe("var", "GIT_COMMITTER_IDENT")
        if not ident:
            return "git vibe <git-vibe@localhost>"
        without_time = ident.rsplit(" ", 2)[0]
        return without_time.encode(errors="replace").decode()


class _Location(NamedTuple):
    common: Path
    gitdir: Path
    top: Path | None
    object_format: str
    ref_format: str


def _locate(git: Git) -> _Location:
    """Asks git where the repository is, and how it is stored."""
    questions = ("--git-common-dir", "--git-dir", "--show-object-format", "--show-ref-format", "--is-inside-work-tree")
    try:
        answers = git.text("rev-parse", "--path-format=absolute", *questions, "--show-cdup").split("\n")
    except GitFailed as error:
        raise _not_opened(git.cwd, error.reason.removeprefix("fatal: ")) from None
    common, gitdir, object_format, ref_format, in_work_tree = answers[:5]
    return _Location(
        common=Path(common),
        gitdir=Path(gitdir),
        top=(git.cwd / answers[5]).resolve() if in_work_tree == "true" else None,
        object_format=object_format,
        ref_format="files" if ref_format in questions else ref_format,  # a git before 2.45 repeats the question
    )


def _not_opened(cwd: Path, reason: str) -> Refusal:
    """The refusal for a folder in which git finds no repository that it will open."""
    if any(os.path.isdir(folder / ".git/reftable") for folder in (cwd, *cwd.parents)):  # noqa: PTH112 - it never raises
        return Refusal("unsupported_repository", reason, "this repository keeps its refs in a reftable: use git 2.45+")
    if Git.at(cwd).maybe("rev-parse", "--is-bare-repository") == "true":
        return Refusal("no_repository", reason, "if you trust this bare repository, name it: git --git-dir=. vibe ...")
    return Refusal("no_repository", reason, "change to a git repository, or run `git init`; `git vibe demo` needs none")
