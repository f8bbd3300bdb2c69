"""Whatever clones do, in whatever order they sync, they end in one state with every event kept."""

import random
from contextlib import suppress

import pytest
from inside import acting
from support import LEDGER, Clone, rows

from vibegit.ledger.index import Selection
from vibegit.model.claim import Claim
from vibegit.model.errors import Refusal
from vibegit.model.events import Ended, Launched, Proved, Reviewed
from vibegit.model.proof import Cell, Finding, Proof, Terms
from vibegit.operations.delivery.verify import verify
from vibegit.operations.runs import view
from vibegit.operations.sync import trust
from vibegit.operations.sync.sync import sync

pytestmark = pytest.mark.slow

TERMS, RESULT = Terms(verify="make test"), "1" * 40
PROOFS = (Proof(cells=(Cell("proof", True), Cell("control", False))), Proof((Finding("verifier_failed", "red"),)))


def state(ledger):
    keys = {id_: (member.roles, bool(member.revocations)) for id_, member in ledger.trust().members.items()}
    return keys, [view.of(ledger, run) for run in ledger.select(Selection())]


class Team:
    def __init__(self, folder, seed):
        first = Clone.with_project(folder / "first")
        first.vibe("hooks", "uninstall")
        remote = first.publish()
        self.clones = [first, *(Clone.of(remote, folder / name) for name in ("second", "third"))]
        self.keys = [("ship", f"{clone.signing_key}.pub") for clone in self.clones]
        self.keys += [("runner", acting(clone, lambda space: space.runner.public)) for clone in self.clones]
        self.dice = random.Random(seed)

    def run(self, space):
        name = space.new_id("impl")
        space.writer.record(name, Launched("agent", "implement", "0" * 40, TERMS, 60))
        space.writer.record(name, Ended("exited", 0, RESULT, Claim("done")), {"report.md": name.encode()})
        space.writer.record(name, Proved(RESULT, TERMS, self.dice.choice(PROOFS)))

    def judge(self, space):
        event = self.dice.choice([Reviewed("Seen."), *(Proved(RESULT, TERMS, proof, "Again.") for proof in PROOFS)])
        for run in space.ledger.select(Selection())[-2:]:
            space.writer.record(run.id, event)

    def enrol(self, space):
        role, key = self.dice.choice(self.keys)
        trust.add(space, key, role)

    def revoke(self, space):
        trust.revoke(space, self.dice.choice(self.keys)[1], "")

    def sync(self, space):
        sync(space, None)


@pytest.mark.parametrize("seed", rows(range(1, 40), optional=range(2, 40)))
def test_clones_converge(tmp_path, seed):
    team, tips = Team(tmp_path, seed), set()
    deeds = [team.run, team.judge, team.enrol, team.revoke, team.sync]
    for deed in team.dice.choices(deeds, [2, 4, 6, 2, 4], k=70):
        clone = team.dice.choice(team.clones)
        with suppress(*([] if deed == team.sync else [Refusal])):
            acting(clone, deed)
        tips.add(clone.tip())
    for clone in team.dice.sample(team.clones, 3) * 2:
        acting(clone, team.sync)

    first = team.clones[0]
    assert {clone.tip() for clone in team.clones} == {first.tip()}
    assert tips <= set(first.sh(f"git rev-list {LEDGER}").split())
    assert first.sh(f"git rev-list --merges {LEDGER}")
    replayed = acting(first, lambda space: state(space.ledger.from_scratch()))
    assert [acting(clone, lambda space: state(space.ledger)) for clone in team.clones] == [replayed] * 3
    assert acting(first, lambda space: verify(space.ledger.from_scratch())) == []
    assert any("ship" in roles and not revoked for roles, revoked in replayed[0].values())
    assert len(first.sh(f"git ls-tree -r {LEDGER}").splitlines()) == len(replayed[1])
