"""Objections and acceptances, on one clone and between several, on ledgers in memory."""

import random
from contextlib import suppress

import pytest
from paper import Paper, refused
from test_commitment_rules import Holder
from test_lifecycle_rules import BASE, LAX, SHORT, Ending, Operator, no_processes, played, with_seeds  # noqa: F401

from vibegit.model import events as ev
from vibegit.model import rules
from vibegit.model.errors import Refusal
from vibegit.model.plans import Criterion, Manifest, Stage
from vibegit.model.proof import Terms

SHIPPED = Criterion("shipped", "lifecycle", "ship")
TWO = Ending(dou_index=None, findings=("No changelog entry", "No migration"))

# What a gate's worker may say, and how many acceptances answer it. None is an objection that none answers.
VERDICTS = {
    Ending(): 0,
    Ending(dou_index=None, findings=()): 0,
    Ending(dou_index="1"): 1,
    Ending(dou_index="2"): 2,
    TWO: 2,
    Ending(next_stage="implement"): None,
    Ending(next_stage="implement."): None,
    Ending(dou_index="3 open"): None,
    Ending("failed"): None,
}


class Team:
    """Three clones act and sync at random. What is unanswered is worked out here from ancestry alone."""

    def __init__(self, seed, seen):
        self.dice, self.seen = random.Random(seed), seen
        first = Operator.starting(self.dice.choice([SHORT, LAX]))
        self.commitment = Holder.opening(SHIPPED, paper=first.paper).id
        first.paper.record(self.commitment, ev.LifecycleLinked(first.life))
        first.end()
        self.clones = [first, first.clone("second"), first.clone("third")]
        for clone in self.clones:
            clone.paper.pull(first.paper)

    def launch(self, clone):
        if not clone.move_on():
            clone.steer("approve", force=not clone.baton.live)

    def end(self, clone):
        for run in clone.baton.live:
            if run.origin.signer == clone.paper.signer:
                endings = [*VERDICTS, Ending("dead")] if run.launch.stage != "implement" else [Ending()]
                weights = [8, *[1] * (len(endings) - 1)]
                clone.end(*self.dice.choices(endings, weights)[0], run=run)

    def stage(self, clone):
        self.launch(clone)
        self.end(clone)

    def send_back(self, clone):
        clone.steer("fallback", stage=self.dice.choice(["implement", "audit", "dou", "dou"]))

    def accept(self, clone):
        clone.steer("accept-dou", finding=self.dice.choice(["1", "2", "No migration", "asdf"]))

    def evaluate(self, clone):
        """The evidence may be stale by the time of the closure, and one clone may see a failure of its own."""
        outcome = "passed" if self.dice.random() < 0.8 else "failed"
        Holder(clone.paper, self.commitment).evaluate(clone.baton.work, shipped=outcome)

    def sync(self, clone):
        clone.paper.pull(self.dice.choice(self.clones).paper)

    def unanswered(self, clone):
        entries = list(clone.paper.entries.values())
        moves = [each for each in entries if each.stream == clone.life]
        for entry in entries:
            if isinstance(entry.event, ev.Ended) and not self.report_is_answered(clone, entry, moves):
                yield entry
        turns = [each for each in moves if getattr(each.event, "action", None) == "fallback"]
        turns = [each for each in turns if isinstance(each.event, ev.Steered)]
        launches = [each for each in moves if isinstance(each.event, ev.StageLaunched)]
        for entry in turns:
            if not any(later is not entry and later.follows(entry) for later in (*turns, *launches)):
                yield entry

    def report_is_answered(self, clone, ended, moves):
        run = clone.paper.state(ended.stream)
        if run.launch.stage == "implement" or not run.report:
            return True
        later = [each.event for each in moves if each.follows(ended)]
        reruns = [each.run for each in later if isinstance(each, ev.StageLaunched) and each.stage == run.launch.stage]
        if any(clone.paper.state(each).report for each in reruns):
            return True
        needed = VERDICTS[clone.endings[run.result]]
        accepted = {each.number for each in later if isinstance(each, ev.FindingAccepted) and each.report == run.id}
        return needed is not None and accepted >= set(range(1, needed + 1))

    def check(self, clone):
        unanswered = list(self.unanswered(clone))
        can_seal = not clone.refusal_to_seal()
        assert not (can_seal and unanswered), unanswered
        self.seen["sealable"] += can_seal
        self.seen["held back by another clone"] += any("no later" in gap.cause for gap in clone.baton.gaps())

        if any(isinstance(each.event, ev.Steered) for each in unanswered):
            assert clone.baton.life.steered_to, "a fallback was lost"
        if self.unanswered_failures(clone):
            assert clone.paper.state(self.commitment).outstanding(clone.baton.work), "a failure was lost"

        closing = Holder(Paper(clone.paper.signer, clone.paper), self.commitment)
        with suppress(Refusal):
            closing.fulfil(clone.baton.work)
        if closing.state.verdict == "fulfilled":
            self.seen["fulfilled"] += 1
            assert not unanswered

    def unanswered_failures(self, clone):
        checks = [each for each in clone.paper.stream(self.commitment) if isinstance(each.event, ev.Evaluated)]
        checks = [each for each in checks if each.event.commit == clone.baton.work]
        failures = [each for each in checks if each.event.observations[0].outcome == "failed"]
        return [each for each in failures if not any(later is not each and later.follows(each) for later in checks)]

    def act(self, deed, clone):
        clone.paper.now += self.dice.choice([0, 0, 1, 60])  # the clones' clocks drift apart
        with suppress(Refusal):
            deed(clone)
        self.check(clone)

    def play(self, steps):
        deeds = {self.stage: 8, self.launch: 1, self.end: 2, self.send_back: 1.5, self.accept: 2, self.evaluate: 2}
        deeds[self.sync] = 3
        for deed in self.dice.choices(list(deeds), list(deeds.values()), k=steps):
            self.act(deed, self.dice.choice(self.clones))
        for clone in self.clones:
            self.act(self.end, clone)
        for clone in self.dice.sample(self.clones, 3) * 2:
            for other in self.dice.sample(self.clones, 3):
                clone.paper.pull(other.paper)
        assert len({repr((each.view, each.paper.state(self.commitment))) for each in self.clones}) == 1
        self.head_for_a_seal(self.clones[0])

    def head_for_a_seal(self, clone):
        """Runs only the last stage again, which must not be enough. Then answers every gate, which must be."""
        for stages in (["dou"], ["implement", "audit", "dou"]):
            for stage in stages:
                with suppress(Refusal):
                    clone.steer("fallback", stage=stage)
                clone.steer("approve", force=True)
                clone.end()
                self.act(self.evaluate, clone)
        assert not clone.refusal_to_seal()


@with_seeds(60)
def test_no_seal_or_fulfilment_passes_an_unanswered_objection(seeds):
    seen = played(Team, seeds, lengths=range(6, 30))
    assert all(seen[each] for each in ("sealable", "fulfilled", "held back by another clone")), seen


# Between clones


@pytest.mark.parametrize("objector_is_later", [False, True])
def test_an_objection_stands_until_an_audit_that_was_told_of_it(objector_is_later):
    first = Operator.starting()
    first.end()
    second = first.clone()
    (first if objector_is_later else second).paper.now += 60
    first.steer("approve")
    first.end(next_stage="implement")
    objection = first.baton.run
    second.steer("approve")
    second.end()
    second.steer("approve")
    second.end()
    second.paper.pull(first.paper)
    second.redo("audit")
    second.end("dead")
    assert "steered back to implement" in second.baton.objections[0].cause
    second.redo("audit")
    assert objection.id in second.brief
    assert not second.finish().refusal_to_seal()


def test_a_fallback_outlasts_a_later_launch_that_had_not_seen_it():
    first = Operator.starting()
    first.end()
    second = first.clone()
    first.steer("fallback", stage="implement")
    second.paper.now += 60
    second.steer("approve")
    second.finish()
    second.paper.pull(first.paper)
    assert second.view["baton"]["next_stage"] == "implement"


def test_two_clones_that_accept_a_counted_finding_in_their_own_words_accept_one():
    first = Operator.starting().finish(dou=Ending(dou_index="2"))
    second = first.clone()
    first.steer("accept-dou", finding="No docs")
    second.steer("accept-dou", finding="The manual is missing")
    first.paper.pull(second.paper)
    assert first.refusal_to_seal().code == "dou_open"


# Acceptances


def test_an_acceptance_names_a_listed_finding_by_its_text_or_number():
    operator = Operator.starting().finish(audit=Ending(dou_index="1"), dou=TWO)
    for wrong in ("asdf", "0", "4"):
        assert "2. No migration" in refused(operator.steer, "accept-dou", finding=wrong).message
    for same in ("no changelog  entry.", "1", "#1"):
        operator.steer("accept-dou", finding=same)
    assert [(each["number"], each["accepted"]) for each in operator.view["findings"]] == [(1, True), (2, False)]
    operator.steer("accept-dou", finding="2")
    assert operator.refusal_to_seal().code == "audit_open"
    operator.steer("accept-dou", finding="3")
    assert not operator.refusal_to_seal()


def test_an_acceptance_covers_no_report_but_its_own():
    operator = Operator.starting()
    operator.end()
    assert refused(operator.steer, "accept-dou", finding="No docs").code == "no_findings"
    operator.finish(dou=Ending(dou_index="1"))
    operator.steer("accept-dou", finding="No docs")
    earlier = operator.baton.run
    operator.redo("dou")
    assert operator.finish(dou=Ending(dou_index="1")).refusal_to_seal().code == "dou_open"
    for event in (ev.FindingAccepted("No docs", report=earlier.id), ev.FindingAccepted("No docs")):
        assert refused(operator.paper.record, operator.life, event).code == "unknown_finding"


def test_where_nothing_is_written_the_stage_that_counts_findings_is_a_gate():
    operator = Operator.starting(Manifest("look", (Stage("check", "read"),))).finish(check=Ending(dou_index="1"))
    assert [gap.code for gap in operator.baton.gaps()] == ["check_open"]


def test_only_a_leg_that_let_the_latest_work_stand_looks_like_a_success():
    operator = Operator.starting().finish(audit=Ending(dou_index="1"))
    operator.redo("dou")
    operator.end(next_stage="implement")
    operator.move_on()
    operator.end()
    outcomes = [leg["outcome"] for leg in operator.view["stages"]]
    assert outcomes == ["outdated", "objected", "outdated", "sent_back", "passed"]


# Format 1


def test_the_first_formats_events_are_judged_by_its_rules(monkeypatch):
    monkeypatch.setattr(Paper, "format", 1)
    paper = Paper("first")
    operator = Operator(paper, paper.new_id("life-ship"))
    terms = Terms(verify="make test")
    paper.record(operator.life, ev.Started("ship", SHORT, "crew", ("crew",), BASE, terms, 10**6))

    def stage(name, by, *ending, **more):
        run = paper.new_id("run")
        if by == "approve":
            paper.record(operator.life, ev.Steered("approve"))
        paper.record(operator.life, ev.StageLaunched(name, run, "crew", by))
        own = terms if name == "implement" else Terms(expect="none")
        paper.record(run, ev.Launched("crew", name, operator.baton.work, own, 60, lifecycle=operator.life, stage=name))
        operator.end(*ending, **more)

    stage("implement", "start", "bad")
    stage("audit", "approve", next_stage="implement")
    stage("implement", "await")
    paper.record(operator.life, ev.FindingAccepted("No docs", write=operator.baton.last_write.id))
    stage("audit", "await", next_stage="implement.")
    stage("dou", "await", dou_index="1")
    rules.require_sealable(operator.baton.last_write, paper.state, 1)
    assert [gap.code for gap in operator.baton.gaps()] == ["audit_unknown"]
