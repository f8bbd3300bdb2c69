"""Decides where a job may connect, for Landlock, which cannot tell one host from another.

A seccomp filter holds each `connect`, and each `sendto` with an address, until the launcher has read the address and
answered. A program that changes the address from another thread at that moment can get past it.
"""

import _thread
import ctypes
import errno
import os
import struct
import sys

from vibegit.jobs.launcher import kernel

# For each machine: its audit id, and its numbers for seccomp, connect and sendto.
_MACHINES = {"x86_64": (0xC000003E, 317, 42, 44), "aarch64": (0xC00000B7, 277, 203, 206)}
_IO_URING_SETUP = 425  # it could connect without a system call; libraries do without it
_X32_CALLS = 0x40000000

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER_AT, _MACHINE_AT, _FIFTH_ARGUMENT_AT = 0, 4, 48
_ALLOW, _ASK, _NO_SUCH_CALL = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS
_SET_MODE_FILTER = 1
_NEW_LISTENER, _WAIT_KILLABLE = 1 << 3, 1 << 5
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_REQUEST = struct.Struct("QIIiIQ6Q")

_UNIX, _IPV4, _IPV6 = 1, 2, 10
_IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"
_LISTENING = "0A"


class Guard:
    """With `offline`, only the job's own loopback ports can be reached. With `unix_folders`, only sockets in those."""

    def __init__(self, *, offline: bool, unix_folders: list[str] | None) -> None:
        if os.uname().machine not in _MACHINES:
            raise OSError(errno.ENOSYS, "there is no seccomp filter for this processor")
        if not kernel.proc_is_ours():
            raise OSError(errno.ENOSYS, "/proc is that of another namespace")
        machine, seccomp, self._connect, sendto = _MACHINES[os.uname().machine]
        self._offline = offline
        self._unix_folders = unix_folders
        self._users_ports = _ports_in_use() if offline else set()
        self._users_names = _abstract_names_in_use() if unix_folders is not None else set()
        instructions = _filter(machine, self._connect, sendto)
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
        program = struct.pack("HP", len(instructions), ctypes.addressof(code))
        kernel.forbid_new_privileges()
        self._listener = kernel.call("syscall", seccomp, _SET_MODE_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, program)

    def start(self, child: int) -> None:
        """Starts answering. Raises OSError where this process may not read its child's memory."""
        try:
            os.close(os.open(f"/proc/{child}/mem", os.O_RDONLY))
        except PermissionError:
            if _is_running(child):
                raise
        except ProcessLookupError:
            pass
        _thread.start_new_thread(self._serve, ())

    def _serve(self) -> None:
        while True:
            request = ctypes.create_string_buffer(_REQUEST.size)
            try:
                kernel.call("ioctl", self._listener, _RECEIVE, request)
                ticket, pid, _, number, _, _, *arguments = _REQUEST.unpack(request.raw)
                pointer, length = arguments[1:3] if number == self._connect else arguments[4:6]
                error = self._decide(pid, pointer, length)
                flags = 0 if error else _CONTINUE
                answer = struct.pack("QqiI", ticket, 0, -error, flags)
                kernel.call("ioctl", self._listener, _SEND, answer)
            except OSError:  # the caller was interrupted, or has ended
                continue

    def _decide(self, pid: int, pointer: int, length: int) -> int:
        """Returns the error that the call is to fail with, or 0 to let it go on."""
        try:
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                address = os.pread(memory.fileno(), min(length & 0xFFFFFFFF, 128), pointer)
        except OSError, OverflowError:
            return errno.EACCES
        family = int.from_bytes(address[:2], sys.byteorder)
        if family == _UNIX:
            return self._decide_unix(pid, address[2:])
        if family not in (_IPV4, _IPV6) or not self._offline:
            return 0
        host = address[4:8] if family == _IPV4 else address[8:24]
        return self._decide_offline(host, port=int.from_bytes(address[2:4], "big"))

    def _decide_offline(self, host: bytes, port: int) -> int:
        if not _is_loopback(host):
            return errno.ENETUNREACH
        if port in self._users_ports:
            return errno.ECONNREFUSED
        return 0

    def _decide_unix(self, pid: int, name: bytes) -> int:
        if self._unix_folders is None:
            return 0
        if name.startswith(b"\0"):
            return errno.EACCES if name.replace(b"\0", b"@") in self._users_names else 0
        path = os.fsdecode(name.partition(b"\0")[0])
        try:
            # `/proc/self` would be the caller to the kernel, and this process here.
            target = os.open(os.path.join(f"/proc/{pid}/cwd", path.replace("/proc/self/", f"/proc/{pid}/")), os.O_PATH)
        except OSError as error:
            return error.errno or errno.EACCES
        real = os.readlink(f"/proc/self/fd/{target}")
        os.close(target)
        if any(f"{real}/".startswith(folder.rstrip("/") + "/") for folder in self._unix_folders):
            return 0
        return errno.EACCES


def _filter(machine: int, connect: int, sendto: int) -> list[tuple[int, int, int, int]]:
    """The BPF program. An instruction is its code, how many to skip if true and if false, and its value."""
    return [
        (_LOAD, 0, 0, _MACHINE_AT),
        (_IF_EQUAL, 0, 11, machine),
        (_LOAD, 0, 0, _NUMBER_AT),
        (_IF_AT_LEAST, 9, 0, _X32_CALLS),
        (_IF_EQUAL, 8, 0, _IO_URING_SETUP),
        (_IF_EQUAL, 6, 0, connect),
        (_IF_EQUAL, 0, 4, sendto),
        (_LOAD, 0, 0, _FIFTH_ARGUMENT_AT),
        (_IF_EQUAL, 0, 3, 0),
        (_LOAD, 0, 0, _FIFTH_ARGUMENT_AT + 4),
        (_IF_EQUAL, 0, 1, 0),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _ASK),
        (_RETURN, 0, 0, _NO_SUCH_CALL),
    ]


def _is_running(child: int) -> bool:
    return os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None


def _is_loopback(host: bytes) -> bool:
    if len(host) == 16 and host.startswith(_IPV4_IN_IPV6):
        host = host[12:]
    if len(host) == 4:
        return host[0] == 127 or host == bytes(4)
    return host in (bytes(16), bytes(15) + b"\1")


def _rows(table: str) -> list[list[str]]:
    try:
        with open(f"/proc/net/{table}", encoding="latin-1", newline="\n") as file:
            return [line.split(None, 7) for line in file][1:]
    except FileNotFoundError:
        return []


def _ports_in_use() -> set[int]:
    """The ports that have a server before the job starts, and so are not the job's."""
    listening = [row for row in _rows("tcp") + _rows("tcp6") if row[3] == _LISTENING]
    unconnected = [row for row in _rows("udp") + _rows("udp6") if row[2].endswith(":0000")]
    return {int(row[1].rpartition(":")[2], 16) for row in listening + unconnected}


def _abstract_names_in_use() -> set[bytes]:
    return {row[7].removesuffix("\n").encode("latin-1") for row in _rows("unix") if len(row) == 8}
