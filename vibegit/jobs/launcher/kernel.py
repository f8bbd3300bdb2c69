"""The Linux system calls that Python has no functions for."""

import ctypes
import os
import struct

_LIBC = ctypes.CDLL(None, use_errno=True)
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_LANDLOCK_RESTRICT_SELF = 446
_MFD_CLOEXEC = 1
_CAPABILITY_VERSION = 0x20080522

# What root keeps: its say over files and user ids, which package managers and tests expect. It cannot mount, load
# modules, trace processes, make devices or open files by handle, each of which would lead out of the sandbox.
_KEPT_CAPABILITIES = {
    "chown": 0,
    "dac_override": 1,
    "fowner": 3,
    "fsetid": 4,
    "kill": 5,
    "setgid": 6,
    "setuid": 7,
    "net_bind_service": 10,
    "setfcap": 31,
}


def call(function: str, *arguments: object) -> int:
    """Calls a function of the C library, and raises OSError if it fails."""
    widened = [ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_LIBC, function)(*widened)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def adopt_orphans() -> None:
    """Makes this process the parent of every descendant that loses its own."""
    call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def file_in_memory() -> int:
    """Opens a file that has no path. A Python that was built for old systems lacks `os.memfd_create`."""
    return call("memfd_create", b"git-vibe", _MFD_CLOEXEC)


def proc_is_ours() -> bool:
    """Whether /proc has the process ids of this namespace. Inside an agent's sandbox it may have another's."""
    return os.path.realpath("/proc/self") == f"/proc/{os.getpid()}"


def forbid_new_privileges() -> None:
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def drop_privileges(ruleset: int | None) -> None:
    """Gives up most capabilities for good, and all that the Landlock ruleset does not allow."""
    forbid_new_privileges()
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION, 0))
    held = ctypes.create_string_buffer(24)
    call("capget", header, held)
    permitted = struct.unpack("6I", held.raw)[1]
    kept = permitted & sum(1 << bit for bit in _KEPT_CAPABILITIES.values())
    call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
    if ruleset is not None:
        call("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)
