"""What one job may do, whichever mechanism enforces it."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vibegit.agents.base import State
from vibegit.git.repository import Repository
from vibegit.jobs import folders
from vibegit.jobs.links import Overlay
from vibegit.jobs.sandbox import credentials
from vibegit.model.errors import Refusal
lazy from vibegit.jobs.job import Job

INSTALLATION = Path(__file__).resolve().parents[2]


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A job may read all that the user can, and change nothing, except as these fields say.

    Every path is free of links. Where one lies inside another, the inner one decides.
    """

    checkout: Path
    network: bool = False
    shared: Sequence[Path] = ()  # the user's paths that it may really write
    sockets: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    shown: Sequence[Path] = ()  # to be read, even inside a hidden path
    substitutes: Mapping[Path, bytes] = field(default_factory=dict)  # what a hidden file shows instead of nothing
    overlays: Sequence[Overlay] = ()
    agent: State | None = None

    @property
    def folder(self) -> Path:
        """The job's own folder, which holds its checkout."""
        return self.checkout.parent

    @property
    def writable(self) -> list[Path]:
        return [self.folder, *self.shared]

    def own(self, name: str) -> Path:
        """Makes a folder inside the job's. Raises OSError if an earlier job has left a link in its place."""
        path = self.folder / name
        require_unlinked(path)
        path.mkdir(parents=True, exist_ok=True, mode=0o700)
        return path


def require_unlinked(path: Path) -> None:
    if real(path) != path:
        raise OSError(f"{path} has been replaced by a link")


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def is_inside(path: Path, any_of: Iterable[Path]) -> bool:
    """Whether the path is one of these, or lies beneath one."""
    return any(path.parts[: len(each.parts)] == each.parts for each in any_of)


def for_job(job: Job, env: Mapping[str, str], overlays: Sequence[Overlay]) -> Policy:
    """The policy for a job's role, with what the user's permissions open up."""
    workplace = job.workplace
    repository, permissions = workplace.repository, workplace.permissions
    checkout = real(workplace.checkout.parent) / workplace.checkout.name
    closed = _never_shown(job)
    shared = _outside(_shared(repository, permissions.write), closed)
    opened = _outside(_users_paths(repository, permissions.read), closed)
    sockets = _users_paths(repository, permissions.sockets)
    if "SSH_AUTH_SOCK" in permissions.pass_env and env.get("SSH_AUTH_SOCK"):
        sockets.append(real(env["SSH_AUTH_SOCK"]))
        opened += _existing([Path.home() / ".ssh/config", Path.home() / ".ssh/known_hosts"])
    logins = _existing(_logins_of(job.agent, env)) if job.agent else []

    substitutes = _substitutes(job)
    secrets = _outside([*_credentials(job), *substitutes], opened + logins)
    hidden = dict.fromkeys([*secrets, *_outside(_job_containers(), shared), *closed])
    needed = _outside(_existing([*_needed(repository, checkout), *opened]), shared)
    return Policy(
        checkout=checkout,
        network=permissions.network or job.role != "verifier",
        shared=shared,
        sockets=sockets,
        hidden=[path for path in hidden if path not in shared],
        shown=[path for path in needed if path not in hidden],
        substitutes=substitutes,
        overlays=overlays,
        agent=job.agent,
    )


def _outside(paths: Iterable[Path], others: Sequence[Path]) -> list[Path]:
    """The paths that are neither among the others nor beneath one."""
    return [path for path in paths if not is_inside(path, others)]


def _users_paths(repository: Repository, paths: Iterable[str]) -> list[Path]:
    """Paths as the user wrote them. A relative one starts at the top of their checkout."""
    return [real(repository.git.cwd / os.path.expanduser(path)) for path in paths]


def _shared(repository: Repository, written: Iterable[str]) -> list[Path]:
    """The paths that jobs may write. One that is missing is made, as a folder."""
    paths = _users_paths(repository, written)
    for path in paths:
        try:
            if not path.exists():
                path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            message = f"sandbox.write names {path}, which cannot be made: {error.strerror}"
            raise Refusal("bad_sandbox", message, "create it, or correct the setting") from None
    return paths


def _existing(paths: Iterable[Path]) -> list[Path]:
    found = (real(path) for path in paths if os.path.exists(path))
    return [path for path in dict.fromkeys(found) if path.is_file() or path.is_dir()]


def _logins_of(agent: State, env: Mapping[str, str]) -> list[Path]:
    logins = [agent.path(env) / name for name in agent.logins]
    logins += [Path.home() / name for name in agent.beside]
    if agent.keychain:
        logins.append(Path.home() / "Library/Keychains")
    return logins


def _installs(job: Job) -> bool:
    return job.role in ("setup", "probe")


def _credentials(job: Job) -> list[Path]:
    found = credentials.stores(job.workplace.permissions.pass_env) + credentials.agent_logins()
    if not _installs(job):
        found += credentials.registry_logins()
    return _existing(found)


def _substitutes(job: Job) -> dict[Path, bytes]:
    """The files of settings that hold credentials, each with its text less those."""
    files = [job.workplace.repository.common / "config"]
    if not _installs(job):
        files += credentials.registry_settings()
    cleaned = {path: credentials.without_credentials(path) for path in _existing(files)}
    return {path: text for path, text in cleaned.items() if text is not None}


def _job_containers() -> list[Path]:
    """The folders that hold the folders of all jobs, those that start later included."""
    return _existing(filter(None, (folders.state_folder(), folders.scratch_container())))


def _never_shown(job: Job) -> list[Path]:
    """Keys, held-out tests, and the logs that could quote them. No setting opens these."""
    repository = job.workplace.repository
    return _existing([*credentials.keys(repository), repository.local, *job.workplace.hidden, *_held_out(repository)])


def _held_out(repository: Repository) -> list[Path]:
    """The link to each run's held-out tests."""
    runs = repository.local / "runs"
    if not os.access(runs, os.R_OK):
        return []
    links = (f"{runs}/{run_id}/holdout" for run_id in os.listdir(runs))  # as strings, since there may be thousands
    return [Path(link) for link in links if os.path.exists(link)]


def _needed(repository: Repository, checkout: Path) -> list[Path]:
    """What a job reads wherever it lies: the user's repository, the objects that it borrows, and `git vibe` itself."""
    borrowed = [repository.top, repository.common, folders.own_folder(repository.common), folders.own_folder(checkout)]
    ours = [repository.local / "workers", INSTALLATION, Path(sys.prefix), Path(sys.base_prefix)]
    return [*filter(None, borrowed), *ours]
