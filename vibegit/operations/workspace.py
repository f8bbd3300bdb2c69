"""What every operation starts from: the repository, its configuration, its ledger, and a way to say things."""

import os
import re
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from vibegit import files
from vibegit.git.repository import Repository
from vibegit.ledger.reader import Ledger
from vibegit.model.config import Config, Permissions
from vibegit.model.errors import Refusal
from vibegit.model.hashes import ANY_ID
from vibegit.model.names import CONFIG, LEDGER, new_id
lazy from vibegit.config import config_file, dotenv, remembered_config
lazy from vibegit.git.checkout import CheckoutFactory
lazy from vibegit.git.objects import Objects
lazy from vibegit.jobs.workers import inside_worker
lazy from vibegit.ledger.writer import Writer
lazy from vibegit.model.secrets import Secrets
lazy from vibegit.model.trust import Trust
lazy from vibegit.signing.person_key import PersonKey
lazy from vibegit.signing.runner_key import RunnerKey

_CONFIG_LIMIT = 1 << 20
_PIN = re.compile(rf'(?m)^ledger: "?({ANY_ID})"?\s*$'.encode())


class Console(Protocol):
    """How an operation speaks to the user while it works."""

    def warn(self, text: str) -> None: ...

    def note(self, text: str) -> None:
        """Tells of something that happened along the way."""

    def progress(self, text: str, share: float | None = None) -> None:
        """Says what is going on now. Only a terminal shows it."""


class Workspace:
    """One repository as a command sees it. Its parts are made on first use, so a query loads none that write."""

    def __init__(self, cwd: Path, console: Console) -> None:
        self.repository = Repository(cwd)
        self.console = console
        self.ledger = Ledger(self.repository, self._pinned_root, self._show_replay)
        self._writers: dict[Ledger, Writer] = {}

    @cached_property
    def config(self) -> Config:
        """The configuration as it stands in the operator's checkout."""
        if (data := self.config_data()) is None:
            return Config()
        return remembered_config.read(data, self.repository.local / "config")

    def open_to_jobs(self, permissions: Permissions) -> None:
        """Gives the jobs that this command launches these permissions, in place of the configuration's."""
        self.config = replace(self.config, permissions=permissions)

    def forget_config(self) -> None:
        """Makes `config` read the file again."""
        vars(self).pop("config", None)

    def config_data(self) -> bytes | None:
        """The configuration file's content. A sparse checkout may hold it in the index alone."""
        repository = self.repository
        if repository.top and (path := repository.top / CONFIG).exists():
            return files.head(path, _CONFIG_LIMIT + 1)
        if repository.top and (repository.gitdir / "info/sparse-checkout").exists():
            return repository.git.call("cat-file", "blob", f":{CONFIG}").stdout or None
        return None

    def config_at(self, commit: str) -> Config | None:
        """The configuration that a commit holds, if it holds one."""
        data = self.objects.file(commit, CONFIG)
        if data is None:
            return None
        return config_file.read(data, f"{CONFIG} at {commit[:12]}")

    @property
    def objects(self) -> Objects:
        return self.ledger.objects

    @cached_property
    def checkouts(self) -> CheckoutFactory:
        return CheckoutFactory(self.repository)

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(os.environ, dotenv.private_variables(self.repository.top))

    @cached_property
    def runner(self) -> RunnerKey:
        """The key that signs routine events."""
        return RunnerKey.load()

    @cached_property
    def person(self) -> PersonKey:
        """The user's own signing key."""
        trust = self.ledger.trust() if self.repository.ref(LEDGER) else Trust(())
        return PersonKey(self.repository, self.objects, trust)

    @property
    def writer(self) -> Writer:
        """The only way to record anything. It is closed to this repository's own workers."""
        if self.ledger not in self._writers:  # sealing puts another in its place, which is replayed from scratch
            self.require_operator()
            self._writers[self.ledger] = Writer(self.ledger, self.runner, self.secrets, self.console.warn)
        return self._writers[self.ledger]

    def require_operator(self) -> None:
        """Raises a Refusal if this process is one of the repository's own workers."""
        if inside_worker(self.repository):
            raise Refusal(
                "inside_worker",
                "a worker cannot judge or steer the repository that launched it",
                "use `git vibe check` in your own checkout, and say the rest in your report",
            )

    def require_trusted(self, stream: str, signer: str, untrusted: bool) -> None:
        """Refuses to run a stream's commands unless a trusted key, or this runner's own, recorded them."""
        if untrusted and signer != self.runner.id:
            raise Refusal(
                "untrusted_signer",
                f"{stream} was recorded by a key that is not enrolled, so its commands will not be run",
                "if you trust its holder: git vibe trust add --role runner KEY",
            )

    def new_id(self, prefix: str) -> str:
        return new_id(prefix, time.time(), os.urandom(3))

    def _pinned_root(self) -> str | None:
        """The ledger's root, as the configuration names it.

        The line that `init` writes is read as it stands, so a query neither parses the file nor depends on the rest.
        """
        with suppress(Refusal, OSError):
            data = self.config_data() or b""
            if line := _PIN.search(data):
                return line[1].decode()
            if b"ledger" in data.lower():
                return self.config.ledger
        return None

    def _show_replay(self, done: int, total: int) -> None:
        if total > 500:
            self.console.progress(f"replaying {total:,} ledger commits", done / total)
