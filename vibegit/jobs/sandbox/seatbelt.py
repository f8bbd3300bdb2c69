"""Seatbelt, on macOS: a profile that allows everything, and then takes away what the policy forbids.

In a profile the last rule that matches decides, but a rule for one operation beats a later one for a family of them.
So each family is only ever named as a whole.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vibegit.jobs.sandbox import mirror
from vibegit.jobs.sandbox.mechanism import Confinement
from vibegit.jobs.sandbox.policy import Policy, real

PROGRAM = "/usr/bin/sandbox-exec"
_NAME_RESOLVER = Path("/private/var/run/mDNSResponder")
_DEVICES = ("null", "zero", "random", "urandom", "tty", "ptmx", "dtracehelper")
_KEYCHAIN = '(global-name "com.apple.SecurityServer") (global-name "com.apple.securityd.xpc")'


@dataclass(frozen=True, kw_only=True)
class Seatbelt:
    name: Literal["seatbelt"] = "seatbelt"
    overlays: bool = False

    def confine(self, policy: Policy, env: Mapping[str, str], cleanup: ExitStack) -> Confinement:
        variables = mirror.private_home(policy, env) | mirror.private_temporary(policy, cleanup)
        return Confinement(
            prefix=[PROGRAM, "-p", profile(policy)],
            env=mirror.for_java(variables, env),
            agent_folder=mirror.agent_folder(policy),
        )

    def gaps(self) -> list[str]:
        return [
            "verifiers share your loopback and can reach your local servers, so proofs queue",
            "jobs cannot write to /tmp itself, only to $TMPDIR; some package caches start empty",
            "a process that leaves its session and clears its environment can outlive its job",
            "jobs that have the network can ask the keychain for items, which macOS may prompt for",
        ]


def profile(policy: Policy) -> str:
    rules = ["(version 1)", "(allow default)", *_files(policy), *_fixed_folders(policy), *_network(policy)]
    rules += ["(deny signal)", "(allow signal (target same-sandbox))"]
    rules.append("(deny appleevent-send lsopen job-creation)")  # each starts a program outside the sandbox
    if not policy.network:
        rules.append(f"(deny mach-lookup {_KEYCHAIN})")  # with the network, TLS needs it
    return "\n".join(rules)


def _files(policy: Policy) -> Iterator[str]:
    yield "(deny file-write*)"
    devices = " ".join(f'(literal "/dev/{name}")' for name in _DEVICES)
    yield f'(allow file-write* {devices} (subpath "/dev/fd") (regex #"^/dev/ttys"))'
    writable = policy.writable
    if policy.agent and policy.agent.keychain:
        writable.append(real(Path.home() / "Library/Keychains"))
    rules = [(path, "allow file-read*") for path in policy.shown]
    rules += [(path, "deny file-read* file-write*") for path in policy.hidden]
    rules += [(path, "allow file-read* file-write*") for path in writable]
    for path, rule in sorted(rules, key=lambda each: len(each[0].parts)):
        yield f"({rule} {_beneath(path)})"
    # Resolving a path looks at every folder on the way, and the short way to the temporary folder is a link.
    yield "(allow file-read-metadata (vnode-type DIRECTORY) (vnode-type SYMLINK))"


def _fixed_folders(policy: Policy) -> Iterator[str]:
    """Forbids renaming a folder above a hidden path, which would move it out from under its rule."""
    for folder in sorted({parent for path in policy.hidden for parent in path.parents if parent != Path("/")}):
        yield f"(deny file-write-unlink (literal {_quoted(folder)}))"


def _network(policy: Policy) -> Iterator[str]:
    yield "(deny network-outbound)"
    sockets = [policy.folder, *policy.sockets]
    if policy.network:
        sockets.append(_NAME_RESOLVER)
        yield '(allow network-outbound (remote ip "*:*"))'
    else:
        yield '(allow network-outbound (remote ip "localhost:*"))'
    for path in sockets:
        yield f"(allow network-outbound (remote unix-socket {_beneath(path)}))"


def _beneath(path: Path) -> str:
    return f"(subpath {_quoted(path)})"


def _quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)
