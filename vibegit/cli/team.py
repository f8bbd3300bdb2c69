"""Commands for verifying the record, sharing it, and saying who is believed."""

from collections.abc import Iterable, Iterator
from typing import get_args

import click
from msgspec.structs import asdict

from vibegit.cli.app import App, Group, command, id_argument
from vibegit.cli.output import Line, paint
from vibegit.cli.run_text import View, hint
from vibegit.model.events import Role
from vibegit.model.text import abbreviate, count, one_line, timestamp
lazy from vibegit.model.errors import Refusal
lazy from vibegit.operations.delivery.verify import verify
lazy from vibegit.operations.sync import redact as redacting
lazy from vibegit.operations.sync import sync as syncing
lazy from vibegit.operations.sync import trust as trusting
lazy from vibegit.signing.person_key import owner_name
lazy from vibegit.signing.runner_key import RunnerKey

# Problems that are not faulty commits, so that disowning is no answer to them.
_MENDED_OTHERWISE = (
    "rewound",
    "rerooted",
    "seal_missing",
    "seal_moved",
    "seal_unrecorded",
    "bad_file",
    "object_unreadable",
)


def _problems(problems: Iterable[View]) -> Iterator[Line]:
    for problem in problems:
        yield paint(problem["code"], "x"), f"  {problem['commit'][:12]}  {one_line(problem['message'], 600)}"


@command("verify", "git vibe verify")
def verify_(app: App) -> int:
    """Replay every signature, rule, tree and seal from raw objects."""

    def text(data: View) -> Iterator[Line]:
        yield from _problems(data["problems"])
        if data["ok"]:
            yield paint("ok", "f"), f"  {count(data['commits'], 'commit')}, up to {data['tip'][:12]}"
        elif any(problem["code"] not in _MENDED_OTHERWISE for problem in data["problems"]):
            yield from hint(
                "a fault counts for nothing; once it is explained: git vibe trust disown COMMIT --reason TEXT"
            )
        elif any(problem["code"] == "rewound" for problem in data["problems"]):
            yield from hint("the next write, or `git vibe sync`, joins the lost commits back")

    ledger = app.space.ledger.from_scratch(only_seals=True)
    problems = [asdict(problem) for problem in verify(ledger)]
    extent = {} if problems else {"commits": ledger.size(), "tip": ledger.tip()}
    app.show("verify", {"ok": not problems, "problems": problems, **extent}, text)
    return 1 if problems else 0


@command("sync", "git vibe sync origin")
@click.argument("remote", required=False)
@click.option("--adopt", is_flag=True, help="Set this clone's ledger aside, and take the remote's.")
@click.option("--allow-secrets", is_flag=True, help="Send events even if they seem to hold a secret.")
def sync(app: App, remote: str | None, adopt: bool, allow_secrets: bool) -> None:
    """Exchange the ledger, notes, seals, proven results and open work with a remote."""
    done = syncing.sync(app.space, remote, adopt=adopt, allow_secrets=allow_secrets)
    if done.faults:
        app.console.warn(
            f"it brought {count(len(done.faults), 'faulty commit')}, which count for nothing; see `git vibe verify`"
        )
    for ref, cause in done.held_back.items():
        app.console.warn(f"held back {ref}: {cause}")
    held = [{"ref": ref, "reason": cause} for ref, cause in done.held_back.items()]
    data = vars(done) | {"faults": [asdict(fault) for fault in done.faults], "held_back": held}
    told = f"in step with {done.remote}: received {done.received:,}, sent {count(done.sent, 'commit')}"
    welcome = "`git vibe doctor` says whether your key is enrolled and your hooks are in place"
    app.show("sync", data, lambda _: [told, *hint(welcome if done.first else None)])


@command("redact", "git vibe redact 3fa9c1")
@id_argument("run", "run", "lifecycle")
def redact(app: App, run: str) -> None:
    """Remove the prompt and reports of a task that was never synced."""
    done = redacting.redact(app.space, run)
    if done.in_commits:
        commits = abbreviate(commit[:12] for commit in done.in_commits)
        app.console.warn(f"your own commits still hold its subject or report, so do not push them: {commits}")
    if done.published:
        app.console.warn(f"these have the same task, and have been synced already: {abbreviate(done.published)}")
    lines = [f"redacted {stream}" for stream in done.redacted] or [f"{done.run_id} has been redacted already"]
    for stream in done.commitments:
        lines.append(f"redacted the objective of {stream}; to give it another, supersede it with a new commitment")
    app.show("redact", vars(done), lambda _: lines)


@click.group(cls=Group)
def trust() -> None:
    """Say whose signatures are believed."""


@command("key", "git vibe trust key > my-runner.pub", trust)
def key(app: App) -> None:
    """Print this runner's public key."""
    runner = RunnerKey.load()
    try:
        line = f"{runner.public} {owner_name(app.space.repository.identity)}"
    except Refusal:  # the key is the user's, and needs no repository
        line = runner.public
    app.show("trust", {"key": line, "id": runner.id}, lambda _: [line])


@command("list", "git vibe trust list --allowed-signers > .git/allowed_signers", trust)
@click.option("--allowed-signers", is_flag=True, help="Print the file that gpg.ssh.allowedSignersFile takes.")
def list_(app: App, allowed_signers: bool) -> None:
    """List the enrolled keys."""
    _show_keys(app, as_allowed_signers=allowed_signers)


def _show_keys(app: App, *, as_allowed_signers: bool = False) -> None:
    def text(data: View) -> Iterator[Line]:
        for each in data["keys"]:
            revoked = f"  revoked {each['revoked']}" if each["revoked"] else ""
            yield f"{'+'.join(each['roles']):9} {each['id']}  {each['owner']}", paint(revoked, "x")

    current = app.space.ledger.trust()
    keys = [
        asdict(key) | {"roles": sorted(roles), "revoked": timestamp(revocations[0].at) if revocations else None}
        for key, roles, revocations in current.members.values()
    ]
    data = {"keys": keys, "allowed_signers": trusting.allowed_signers(app.space.ledger)}
    if as_allowed_signers:
        app.show("trust", data, lambda shown: shown["allowed_signers"])
    else:
        app.show("trust", data, text)


@command("add", "git vibe trust add --role runner their-runner.pub", trust)
@click.option("--role", required=True, type=click.Choice(get_args(Role), False), help="What the key may do.")
@click.argument("key")
def add(app: App, role: Role, key: str) -> None:
    """Enrol a key: a public key file, or a GPG fingerprint."""
    trusting.add(app.space, key, role)
    _show_keys(app)


@command("revoke", "git vibe trust revoke their-runner.pub --reason 'The laptop was lost.'", trust)
@click.argument("key")
@click.option("--reason", default="", metavar="TEXT", help="Why.")
def revoke(app: App, key: str, reason: str) -> None:
    """End a key's power. What this clone has of its past still counts."""
    trusting.revoke(app.space, key, reason)
    _show_keys(app)


@command("disown", "git vibe trust disown 9c1f3ab --reason 'Written by hand.'", trust)
@click.argument("commit")
@click.option("--reason", required=True, metavar="TEXT", help="How it got there.")
def disown(app: App, commit: str, reason: str) -> None:
    """Acknowledge a faulty commit, so that verify passes again. No state changes."""
    trusting.disown(app.space, commit, reason)
    left = [asdict(problem) for problem in app.space.ledger.problems()]
    app.show("trust", {"disowned": commit, "problems": left}, lambda _: [f"disowned {commit}", *_problems(left)])
