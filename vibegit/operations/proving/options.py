"""The operator's options for a proof, which are laid over a contract."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from vibegit.model import kinds
from vibegit.model.config import Permissions
from vibegit.model.errors import Refusal
from vibegit.model.names import inside_repository
from vibegit.model.proof import Expect, Terms, Waivable
from vibegit.model.secrets import Secrets
lazy from vibegit.proof import holdout


class Options(NamedTuple):
    """Each field is the command line's option of that name."""

    verify: str | None = None
    setup: str | None = None
    link: tuple[str, ...] = ()
    expect: Expect | None = None
    accept_test_changes: bool = False
    accept: tuple[Waivable, ...] = ()
    holdout: Path | None = None
    network: bool = False
    allow_read: tuple[str, ...] = ()
    allow_write: tuple[str, ...] = ()
    allow_socket: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()

    def as_arguments(self) -> list[str]:
        words = []
        for name, value in self._asdict().items():
            option = "--" + name.replace("_", "-")
            if value is True:
                words.append(option)
            elif isinstance(value, tuple):
                words += [word for each in value for word in (option, each)]
            elif isinstance(value, str | Path):
                words += [option, str(value)]
        return words

    def for_task(self, task: str) -> Options:
        """The same, with the kind of work that the task's first words give, unless one was named."""
        return self._replace(expect=self.expect or kinds.claimed(task))

    def over(self, terms: Terms) -> Terms:
        try:
            links = _joined(terms.link, tuple(map(inside_repository, self.link)))
        except ValueError as error:
            raise Refusal("bad_link", f"--link: {error}", "give it from the top of the repository") from None
        return replace(
            terms,
            verify=(self.verify or "").strip() or terms.verify,
            setup=terms.setup if self.setup is None else self.setup.strip() or None,
            link=links,
            expect=self.expect or terms.expect,
            accept_test_changes=self.accept_test_changes or terms.accept_test_changes,
            accept=_joined(terms.accept, self.accept),
            holdout=holdout.digest(self.holdout) if self.holdout else terms.holdout,
        )

    def opening(self, permissions: Permissions) -> Permissions:
        """The permissions, with what these options open too."""
        opened = Permissions(
            network=self.network,
            read=_absolute(self.allow_read),
            write=_absolute(self.allow_write),
            sockets=_absolute(self.allow_socket),
            pass_env=self.pass_env,
        )
        return both(permissions, opened)


def both(first: Permissions, second: Permissions) -> Permissions:
    """All that either opens."""
    return Permissions(
        network=first.network or second.network,
        read=_joined(first.read, second.read),
        write=_joined(first.write, second.write),
        sockets=_joined(first.sockets, second.sockets),
        pass_env=_joined(first.pass_env, second.pass_env),
    )


def recordable(terms: Terms, secrets: Secrets) -> Terms:
    """Returns the terms, or refuses them if a command holds a secret, which the ledger would keep for ever."""
    secrets.refuse_in("the proof contract", "\n".join(filter(None, (terms.verify, terms.setup, *terms.controls))))
    return terms


def _joined[T](first: tuple[T, ...], second: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def _absolute(paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(str(Path(path).expanduser().absolute()) for path in paths)
