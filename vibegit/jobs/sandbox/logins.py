"""Keeps an agent's login the same in the worker's private folder and in the user's.

A refreshed token often voids the old one, so a refresh on either side has to reach the other. Nothing else in the
agent's folder ever comes back.
"""

import json
import os
import stat
from contextlib import ExitStack, suppress
from pathlib import Path

from vibegit.files import head, replace_file
from vibegit.jobs.sandbox.policy import real, require_unlinked

_LIMIT = 1 << 20


class Logins:
    """Copies an agent's logins to the private folder, and then to and fro.

    That folder is held open, and no link in it is followed: the worker can change it at any moment.
    """

    def __init__(self, users: Path, private: Path, names: tuple[str, ...], cleanup: ExitStack) -> None:
        self._users = users
        require_unlinked(private)
        private.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._private = os.open(private, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        cleanup.callback(os.close, self._private)
        self._agreed: dict[str, bytes] = {}
        for name in names:
            with suppress(OSError):
                data = head(users / name, _LIMIT)
                with suppress(FileNotFoundError):
                    os.unlink(name, dir_fd=self._private)
                self._write_private(name, data)
        cleanup.callback(self.exchange)

    def exchange(self) -> None:
        """Copies each login that has changed on one side to the other. If both have, the user's stands."""
        for name, agreed in list(self._agreed.items()):
            if not name.endswith(".json"):  # the others are files of variables, which can hold settings
                continue
            with suppress(OSError):
                users, workers = head(self._users / name, _LIMIT), self._read_private(name)
                if users != agreed and _is_whole(users):
                    self._write_private(name, users)
                elif workers != agreed and _is_whole(workers):
                    replace_file(real(self._users / name), workers, 0o600)
                    self._agreed[name] = workers

    def _open_private(self, name: str, flags: int) -> int:
        descriptor = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=self._private)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise OSError(f"{name} is not a file")
        return descriptor

    def _read_private(self, name: str) -> bytes:
        with open(self._open_private(name, os.O_RDONLY), "rb") as file:
            return file.read(_LIMIT)

    def _write_private(self, name: str, data: bytes) -> None:
        """Writes in place, since a mounted overlay would not see a new file."""
        with open(self._open_private(name, os.O_WRONLY | os.O_CREAT), "wb") as file:
            file.write(data)
            file.truncate()
        self._agreed[name] = data


def _is_whole(login: bytes) -> bool:
    """Whether it is a JSON object with something in it, and so neither half written nor a logout."""
    try:
        value = json.loads(login)
    except ValueError, RecursionError:
        return False
    return isinstance(value, dict) and bool(value)
