"""Fuzzes a parser that we wrote, with atheris. Further options go to libFuzzer.

    uv run --with atheris python contrib/bench/fuzz.py frontmatter|event|signature DIR -max_total_time=180

DIR holds the corpus, and any input that breaks a promise below.
"""

import json
import os
import random
import re
import sys
from collections.abc import Callable
from pathlib import Path

import atheris
import msgspec
from bed import AGENT, Clone

with atheris.instrument_imports(include=["vibegit", "yaml"]):
    from vibegit.cli.output import Terminal, as_json
    from vibegit.config import report
    from vibegit.git.commits import commit_text, parse_commit
    from vibegit.ledger import walk
    from vibegit.ledger.replay import Replay
    from vibegit.model import message, rules
    from vibegit.model.commitment import Commitment
    from vibegit.model.lifecycle import Lifecycle
    from vibegit.model.run import Run
    from vibegit.operations.commitments import view as commitment_view
    from vibegit.operations.lifecycles import view as lifecycle_view
    from vibegit.operations.runs import run_files
    from vibegit.operations.runs import view as run_view
    from vibegit.operations.workspace import Workspace
    from vibegit.signing import sshsig

Target = tuple[list[bytes], Callable[[bytes], None]]

RUN = "impl-20270102-143005-3fa9c1"
_SPEC = """objective: Add the tax
criteria: [{id: tests, shell: "grep -q 12 shop.py"}, {id: legal, receipt: Approved}, {id: f, file_exists: a}]
budget: {usd: 20}
expires_at: 2999-01-01
review_every_hours: 72
"""
_VALUE = re.compile(rb'(?<=": )(?:"(?:[^"\\]|\\.)*"|[\w.+-]+)')
_EXTREMES = (0, -1, 2**31, 2**63, -(2**63) - 1, 10**30, 1e308, -1e308, 1e-320, "", "\0", "1e999999", "NaN", None, [])


def frontmatter(folder: Path) -> Target:
    """Any bytes give a claim that the ledger can hold, or errors with a line. A BOM changes nothing."""

    def test(data: bytes) -> None:
        reading = report.read(data, RUN)
        assert bool(reading.claim) != bool(reading.errors)
        assert all(1 <= error.line <= len(data) + 2 for error in reading.errors)
        msgspec.json.encode(reading)
        if not data.startswith(b"\xef\xbb\xbf"):
            assert report.read(b"\xef\xbb\xbf" + data, RUN).claim == reading.claim

    rich = b'learned: [a, "b\\u00e9\\n"]\nx: &x {k: !!str v}\n<<: *x\n? y\n: |\n  text\n---\n'
    return [(form := report.template(RUN, "claude", "implement")), form.replace(b"\n---\n", b"\n" + rich)], test


def event(folder: Path) -> Target:
    """A signed message, in the place of a real one, is a fault or else can be indexed, shown and written again."""
    space = _busy_repository(folder)
    commits = [space.objects.commit(id_) for id_ in space.repository.git.text("rev-list", "vibe/ledger").split()[:-1]]

    def replayed(replay: Replay, data: bytes) -> None:
        real = commits[data[0] % len(commits)]
        raw = space.runner.sign_commit(commit_text(real.tree, real.parents, "A <a@b>", 2e9, data[1:]))
        if replay.add(walk.Checked("f" * 40, parse_commit(raw), space.runner.id)):
            return
        read = message.read(data[1:])
        alone = replay.past(read.stream, replay.clock("f" * 40)).state
        replay.flush()
        for state in (alone, space.ledger.state(read.stream)):  # on its own side, and joined with the real history
            _show(space, state)
        if read.event.name != "unsupported":
            assert message.read(message.write(read, None)) == read

    def test(data: bytes) -> None:
        if data:
            space.ledger.work(lambda replay: replayed(replay, data))

    return [bytes([number]) + commit.message for number, commit in enumerate(commits)], test


def _show(space: Workspace, state: object) -> None:
    if isinstance(state, Run):
        as_json("run", run_view.of(space.ledger, run_files.as_it_stands(space.ledger, state)))
    elif isinstance(state, Commitment):
        as_json("commitment", commitment_view.of(space.ledger, commitment_view.standing_of(space, state)))
    elif isinstance(state, Lifecycle):
        as_json("lifecycle", lifecycle_view.of(space.repository, rules.baton_of(state, space.ledger.state)))


def signature(folder: Path) -> Target:
    """No bytes raise, and a signature is good only over the very text, and by the very key, that made it."""
    space = _busy_repository(folder)
    real = space.objects.commit(space.ledger.tip())
    assert real.signature

    def test(data: bytes) -> None:
        commit = parse_commit(data)
        for payload, armour in (
            (commit.payload, commit.signature or b""),
            (real.payload, sshsig.armour(data)),
        ):
            if signer := sshsig.signer(payload, armour):
                assert (signer, payload) == (space.runner.id, real.payload)

    return [space.objects.read(space.ledger.tip()), sshsig.dearmour(real.signature)], test


def _busy_repository(folder: Path) -> Workspace:
    """Its ledger has events of most kinds."""
    clone = Clone.with_project(folder)
    clone.add_agent("steady", AGENT)
    clone.write({"../spec.yaml": _SPEC})
    name = clone.vibe("commitments", "open", "-f", "../spec.yaml")["id"]
    clone.vibe("ship", "start", "-p", "Add the tax.", "--agent", "steady", "--await")
    clone.sh(
        f"git vibe ship accept-dou --finding Slow; git vibe ship fallback --stage implement; git vibe ship approve;"
        f"git vibe ship await; git vibe commitments work {name} --agent steady || true;"
        f"git vibe commitments amend {name} --pin; git vibe commitments assert {name} legal --note Yes --cite shop.py;"
        f"git vibe commitments suspend {name} --cron '0 9 * * *'; git vibe commitments resume {name} --note On;"
        f"git vibe commitments suspend {name} --until 2998-01-01; git vibe commitments signal go;"
        f"git vibe commitments close {name} --verdict partial"
    )
    clone.vibe("review", clone.deliver()["run_id"], "--note", "Fine.")
    os.environ.update(clone.env)
    return Workspace(clone.path, Terminal())


def _mutate(data: bytes, most: int, seed: int) -> bytes:
    """libFuzzer cannot see into the JSON decoder, so half of the time a whole value is replaced."""
    chance, values = random.Random(seed), list(_VALUE.finditer(data))
    if not values or chance.random() < 0.5:
        return atheris.Mutate(data, most)
    target = chance.choice(values)
    value = chance.choice((json.dumps(chance.choice(_EXTREMES)).encode(), chance.choice(values)[0]))
    return (data[: target.start()] + value + data[target.end() :])[:most]


def main() -> None:
    targets = {target.__name__: target for target in (frontmatter, event, signature)}
    if len(sys.argv) < 3 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    name, folder, options = sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3:]
    corpus = folder / name
    corpus.mkdir(parents=True, exist_ok=True)
    seeds, test = targets[name](folder / f"repository-{os.getpid()}")
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = ["-timeout=10", "-max_len=8192", f"-artifact_prefix={folder}/{name}-"]
    atheris.Setup([sys.argv[0], *limits, *options, str(corpus)], test, custom_mutator=_mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
