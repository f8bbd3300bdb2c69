"""The steering verbs on ledgers in memory, with workers that end as they are told to."""

import random
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import Mock

import pytest
from paper import Paper, refused

from vibegit.config import manifest
from vibegit.ledger.writer import Draft
from vibegit.model import events as ev
from vibegit.model import rules
from vibegit.model.claim import Claim
from vibegit.model.config import Agent, Config
from vibegit.model.errors import Refusal
from vibegit.model.plans import VERBS, Manifest, Stage, Target
from vibegit.model.proof import Cell, Finding, Proof, Terms
from vibegit.model.secrets import Secrets
from vibegit.operations import leaks
from vibegit.operations.lifecycles import stages, verbs, view

SHIP = manifest.read(manifest.BUILT_IN / "ship.yaml")
SHORT = Manifest(
    "short", (Stage("implement", "write"), Stage("audit", "read", fallback="implement"), Stage("dou", "read"))
)
LAX = Manifest("lax", (SHORT.stages[0], Stage("audit", "read", fallback="dou"), SHORT.stages[2]))
BASE, MAIN = "0" * 40, Target("main")
PASSED, FAILED = Proof(cells=(Cell("proof", True), Cell("control", False))), Proof((Finding("verifier_failed", ""),))


class Ending(NamedTuple):
    how: str = "completed"  # or failed, bad (a write fails its proof, a read writes), dead, interrupted
    next_stage: str | None = None
    dou_index: str | None = "0"
    next_agent: str | None = None
    findings: tuple | str | None = None


class Operator:
    def __init__(self, paper, life):
        self.paper, self.life = paper, life
        self.space = Mock(
            ledger=paper, writer=paper, runner=Mock(id=paper.signer), repository=Mock(local=Path("/absent"))
        )
        self.space.config = Config(agents={name: Agent(("true",)) for name in ("crew", "other")})
        self.space.objects.read.return_value = b""
        self.space.objects.changes.return_value = [("shop.py", None, None)]
        self.space.secrets = Secrets({})
        self.space.operator, paper.repository, paper.objects = self, self.space.repository, self.space.objects
        self.endings = {}

    @classmethod
    def starting(cls, plan=SHORT):
        paper = Paper("first")
        first = cls(paper, paper.new_id("life-ship"))
        started = ev.Started("ship", plan, "crew", ("crew", "other"), BASE, Terms(verify="make test"), 10**6, MAIN)
        paper.record(first.life, started)
        stages.launch_next(first.space, first.baton, "start", detach=True)
        return first

    def clone(self, name="second", **how):
        other = Operator(self.paper.clone(name, **how), self.life)
        other.endings = self.endings
        return other

    @property
    def baton(self):
        return rules.baton_of(self.paper.state(self.life), self.paper.state)

    @property
    def view(self):
        return view.of(self.space.repository, self.baton)

    @property
    def runs(self):
        """From the runs' own streams, without asking the lifecycle."""
        launches = (each for each in self.paper.entries.values() if isinstance(each.event, ev.Launched))
        return [self.paper.state(each.stream) for each in sorted(launches, key=lambda each: each.order)]

    def steer(self, verb, **details):
        return verbs.steer(self.space, self.paper.state(self.life), verb, "", **details)

    def move_on(self):
        return stages._move_on(self.space, self.baton)

    def end(self, *said, run=None, **more):
        paper, ending, run = self.paper, Ending(*said, **more), run or self.baton.run
        result, writes = paper.commit_id(), run.terms.expect != "none"
        self.endings[result] = ending
        if ending.how == "interrupted":
            paper.record(run.id, ev.Ended("interrupted", None, result))
            return
        if ending.how == "dead":
            paper.record(run.id, ev.Ended("exited", -9, result))
        else:
            word = "failed" if ending.how == "failed" else "completed"
            claim = Claim(word, None, ending.next_stage, ending.next_agent, ending.dou_index, None, ending.findings)
            paper.record(run.id, ev.Ended("exited", 0, result, claim), ["report.md"])
        bad = FAILED if writes else Proof((Finding("unexpected_change", ""),))
        paper.record(
            run.id, ev.Proved(result, run.terms, bad if ending.how == "bad" else PASSED if writes else Proof())
        )
        with suppress(Refusal):
            paper.record(run.id, ev.DeliveryChecked(MAIN, "present", result))

    def finish(self, **endings):
        """Ends stage after stage, well unless `endings` says otherwise, for as long as `--await` would go on."""
        while True:
            if self.baton.live:
                self.end(*endings.get(self.baton.stage.id, Ending()))
            if not self.move_on():
                return self

    def redo(self, stage):
        self.steer("fallback", stage=stage)
        self.steer("approve", force=True)

    def refusal_to_seal(self, run=None):
        try:
            rules.require_sealable(run or self.baton.last_write, self.paper.state)
        except Refusal as refusal:
            return refusal
        return None


@pytest.fixture(autouse=True)
def no_processes(monkeypatch):
    def start(space, order, *, detach, first):
        run = space.ledger.new_id("run")
        live = [each.id for each in space.operator.runs if each.live]
        space.operator.brief = order.context
        space.writer.append(lambda: [*first(run), Draft(run, order.event)])
        assert not live, "a stage was launched beside a live one"

    monkeypatch.setattr(stages.launch, "start", start)
    monkeypatch.setattr(verbs.control, "stop", lambda space, run: space.operator.end("interrupted", run=run))


# Any sequence


class Trial:
    """Keeps its own account of what each verb and worker did, and holds the lifecycle to it."""

    def __init__(self, seed, seen):
        self.dice, self.seen = random.Random(seed), seen
        first = Operator.starting(self.dice.choice([SHORT, LAX, LAX, SHIP]))
        self.operators = [first, first.clone()] if seed % 2 else [first]
        self.order = first.baton.life.manifest.order
        self.verbs = {each: set() for each in self.operators}  # the verbs that each has given or heard of
        self.accepted = []  # each finding, with the writes that had been launched in its operator's sight

    def any_verb(self, operator):
        dice = self.dice
        verb = dice.choices(VERBS, [5, 1, 1, 3, 2])[0]
        details = {
            "approve": {"force": dice.random() < 0.4},
            "fallback": {"stage": dice.choice([*self.order, "implement", "nowhere"])},
            "accept-dou": {"finding": dice.choice(["No docs", "no  DOCS.", "No changelog", " "])},
        }
        self.steer(operator, verb, details.get(verb, {}))

    def steer(self, operator, verb, details):
        before, code = len(operator.view["operator_actions"]), None
        try:
            operator.steer(verb, **details)
        except Refusal as refusal:
            code = refusal.code
        (trace,) = operator.view["operator_actions"][before:]
        assert (trace["action"], trace["refused"], trace["actor"]) == (verb, code, operator.paper.signer)
        self.verbs[operator].add(object())
        self.seen[verb, bool(code)] += 1
        if verb == "accept-dou" and not code:
            self.accepted.append(("docs" in details["finding"].lower(), {run.id for run in operator.runs}))

    def end(self, operator):
        dice = self.dice
        for run in operator.baton.live[-1:]:
            how = dice.choices(["completed", "failed", "bad", "dead"], [9, 1, 1, 1])[0]
            steer = dice.choice([*self.order, "nowhere"]) if dice.random() < 0.3 else None
            operator.end(how, steer, dice.choice(["0", "0", "1", "2", "few", None]), run=run)

    def drive(self, operator):
        before = operator.view["operator_actions"]
        operator.move_on()
        assert operator.view["operator_actions"] == before

    def pull(self, operator):
        for other in self.operators:
            operator.paper.pull(other.paper)
            self.verbs[operator] |= self.verbs[other]
        self.seen["contested"] += operator.baton.life.contested

    def check(self, operator):
        shown, runs = operator.view, operator.runs
        assert len(self.operators) > 1 or sum(run.live for run in runs) <= 1
        assert len(shown["operator_actions"]) == len(self.verbs[operator])
        held = " ".join(shown["baton"]["reports"])
        assert all(run.id in held for run in runs if run.report), "a report left the trail"
        for run in runs:
            if not operator.refusal_to_seal(run):
                self.check_seal(operator, run, runs)

    def check_seal(self, operator, write, runs):
        self.seen["sealable"] += 1
        assert write.launch.stage == "implement" and operator.endings[write.result].how == "completed"
        assert [run for run in runs if run.launch.stage == "implement"][-1] == write
        assert not any(run.live for run in runs) and not operator.baton.life.contested
        for gate in ("audit", "dou"):
            looked = [run for run in runs if (run.launch.stage, run.launch.base) == (gate, write.result)]
            assert looked, f"no {gate} has read the work"
            ending = operator.endings[looked[-1].result]
            assert ending.how == "completed"
            assert ending.next_stage in (None, *self.order[self.order.index(gate) + 1 :])
        findings = {finding for finding, sight in self.accepted if write.id in sight}
        assert int(ending.dou_index) <= len(findings)
        self.seen["sealable by acceptance"] += ending.dou_index != "0"

    def play(self, steps):
        for deed in self.dice.choices([self.any_verb, self.end, self.drive, self.pull], [5, 6, 6, 1], k=steps):
            operator = self.dice.choice(self.operators)
            deed(operator)
            self.check(operator)
        for operator in self.operators:
            self.pull(operator)
            self.check(operator)
        assert self.operators[0].view == self.operators[-1].view
        self.push_through(self.operators[0])

    def push_through(self, operator):
        """Whatever has gone before, an operator now heads for a seal by the shortest way."""
        for _ in range(3):
            for run in operator.baton.live:
                operator.end(run=run, dou_index=self.dice.choice("01"))
            self.check(operator)
            self.steer(operator, "accept-dou", {"finding": "No docs"})
            self.check(operator)
            for verb, details in (("fallback", {"stage": "dou"}), ("approve", {"force": True})):
                self.steer(operator, verb, details)


def with_seeds(quick):
    """Runs a test with the first `quick` seeds, and with the rest of a thousand as an optional test."""
    rest = pytest.param(range(quick, 1000), marks=pytest.mark.optional)
    return pytest.mark.parametrize("seeds", [range(quick), rest], ids=str)


def played(game, seeds, lengths):
    """Plays a random game for each seed, with each of the lengths in turn. Returns what the games saw."""
    seen = Counter()
    for seed in seeds:
        game(seed, seen).play(lengths[seed % len(lengths)])
    return seen


@with_seeds(120)
def test_no_sequence_of_verbs_and_endings_breaks_the_invariants(seeds):
    seen = played(Trial, seeds, lengths=range(5, 50))
    assert all(seen[each] for each in ("sealable", "sealable by acceptance", "contested")), seen
    assert all(seen[verb, False] for verb in VERBS) and seen["approve", True] and seen["fallback", True]


# The seal's gates


@pytest.mark.parametrize(
    ("endings", "code", "words"),
    [
        ({"implement": Ending(next_stage="dou")}, "audit_required", "audit stage has not run"),
        ({"dou": Ending(dou_index="few")}, "dou_unknown", "no valid dou_index"),
        ({"dou": Ending(dou_index="-1")}, "dou_unknown", "no valid dou_index"),
        ({"dou": Ending(dou_index="2")}, "dou_open", "dou_index is 2, with 0 findings"),
        ({"dou": Ending("bad")}, "dou_required", "did not end cleanly; it is waiting"),
        ({"dou": Ending(dou_index=None)}, "dou_unknown", "no valid dou_index"),
        ({"dou": Ending(next_stage="implement.")}, "dou_unknown", "'implement.', which is not a stage"),
        ({"dou": Ending(findings="(not a list)")}, "dou_unknown", "cannot be read as a list"),
        ({"dou": Ending(dou_index="3", findings=("A",))}, "dou_unknown", "does not match its findings"),
        ({"dou": Ending(dou_index="3", findings=())}, "dou_open", "dou_index is 3"),
        ({"dou": Ending(dou_index="0", findings=("A",))}, "dou_open", "dou_index is 1"),
        ({"audit": Ending(next_stage="implement.")}, "audit_unknown", "which is not a stage"),
        ({"audit": Ending(dou_index="3 open")}, "audit_unknown", "no valid dou_index"),
        ({"audit": Ending(dou_index="3")}, "audit_open", "dou_index is 3"),
        ({"audit": Ending(next_stage="audit")}, "audit_required", "steered back to audit"),
    ],
)
def test_a_refusal_names_what_is_unmet(endings, code, words):
    refusal = Operator.starting().finish(**endings).refusal_to_seal()
    assert refusal.code == code and words in refusal.message


def test_an_audit_that_asks_for_a_later_write_has_not_let_the_work_stand():
    plan = Manifest(
        "repair", (SHORT.stages[0], Stage("audit", "read", fallback="dou"), Stage("fix", "write"), SHORT.stages[2])
    )
    operator = Operator.starting(plan)
    operator.end()
    operator.move_on()
    operator.end(next_stage="fix")
    operator.redo("dou")
    assert "steered back to fix" in operator.finish().refusal_to_seal().message


def test_findings_count_once_each_and_only_for_the_write_they_were_accepted_for():
    operator = Operator.starting().finish(dou=Ending(dou_index="2"))
    for finding in ("No docs", "no  docs."):
        operator.steer("accept-dou", finding=finding)
    assert operator.refusal_to_seal().code == "dou_open"
    operator.steer("accept-dou", finding="No changelog")
    assert not operator.refusal_to_seal()
    earlier = operator.baton.last_write
    operator.redo("implement")
    assert operator.finish(dou=Ending(dou_index="1")).refusal_to_seal().code == "dou_open"
    assert operator.refusal_to_seal(earlier).code == "not_last_write"
    assert (operator.view["accepted_dou"], operator.view["accepted_since_write"]) == (["No docs", "No changelog"], [])


def test_a_join_does_not_lend_one_write_the_audit_or_the_findings_of_another():
    first = Operator.starting()
    first.end()
    second = first.clone()
    second.redo("implement")
    second.end()
    first.paper.now += 60  # so the join puts all of this after the second write
    first.steer("approve")
    first.end(dou_index="1")
    first.steer("accept-dou", finding="No docs")
    first.paper.pull(second.paper)
    assert first.view["doubt"] == "contested" and not first.move_on()
    first.steer("approve")
    first.finish(dou=Ending(dou_index="1"))
    assert [each["stage"] for each in first.view["stages"]] == ["implement", "implement", "audit", "dou"]
    assert [gap.code for gap in first.baton.gaps()] == ["audit_required", "dou_open"]


def test_no_other_run_stands_in_for_a_stage():
    operator = Operator.starting()
    operator.end()
    paper, write = operator.paper, operator.baton.run
    other = paper.new_id("run")
    paper.record(other, ev.Launched("crew", "audit", write.result, Terms(expect="none"), 60))
    operator.end(run=paper.state(other))
    paper.record(operator.life, ev.StageLaunched("audit", other, "crew", "await", ()))
    assert operator.refusal_to_seal().code == "audit_required"


# Moving on


def test_await_takes_the_fallback_edge_and_fails_after_three_launches_a_stage():
    operator = Operator.starting().finish(audit=Ending("failed"))
    shown = operator.view
    assert [each["stage"] for each in shown["stages"]] == ["implement", "audit"] * 4 + ["implement"]
    assert (shown["state"], shown["operator_actions"]) == ("failed", [])
    operator.steer("approve")
    assert operator.finish().view["state"] == "completed"


@pytest.mark.parametrize("how", ["failed", "bad", "dead"])
def test_await_leaves_a_read_without_a_fallback_to_the_operator(how):
    shown = Operator.starting(SHIP).finish(plan=Ending(how)).view
    assert (shown["state"], len(shown["stages"])) == ("waiting", 1)
    assert shown["worker_dead_without_report"] == (how == "dead")
    assert "fallback" in shown["next"] and shown["next"].endswith("--force") == (how == "dead")


@pytest.mark.parametrize("asks_for", [None, "dou"])
def test_a_failed_write_goes_back_with_its_findings_for_as_long_as_it_changes_something(asks_for):
    operator = Operator.starting()
    operator.end("bad", asks_for)
    assert operator.view["baton"]["next_stage"] == "implement" and operator.move_on()
    assert "verifier_failed" in operator.brief
    operator.end("bad")
    operator.space.objects.changes.return_value = []
    assert not operator.move_on()
    first, second = operator.runs
    assert (second.launch.start, operator.view["next"]) == (first.result, operator.baton.life.command("approve"))


def test_a_discarded_write_is_neither_carried_on_nor_sealed():
    operator = Operator.starting().finish()
    operator.paper.record(operator.baton.last_write.id, ev.Discarded("Wrong approach."))
    assert operator.baton.work == BASE and operator.baton.gaps()[0].cause == "its last write was discarded"
    assert "--stage implement" in operator.view["next"]


def test_a_brief_does_not_grow_with_the_lifecycle():
    operator, sizes = Operator.starting(SHIP), []
    operator.space.objects.read.return_value = b"A report.\n" * 200
    operator.end()
    plan = operator.baton.run
    for _ in range(60):
        operator.steer("approve")
        operator.end(next_stage="implement")
        sizes.append(len(operator.brief))
    assert plan.id in operator.brief and sizes[-1] < sizes[20] + 100


def test_steering_holds_await_until_it_is_approved():
    operator = Operator.starting(SHIP)
    operator.steer("force-audit")
    assert (operator.finish().view["stage"], operator.view["baton"]["next_stage"]) == ("plan", "audit")


def test_a_stages_own_agent_beats_the_one_that_a_worker_names():
    pinned = Manifest("pinned", (SHORT.stages[0], Stage("audit", "read", agent="crew"), SHORT.stages[2]))
    shown = Operator.starting(pinned).finish(implement=Ending(next_agent="Other"), audit=Ending(next_agent="x")).view
    assert [each["agent"] for each in shown["stages"]] == ["crew", "crew", "other"]


def test_stages_start_from_the_last_write_and_not_from_what_a_read_changed():
    operator = Operator.starting()
    operator.end()
    operator.move_on()
    operator.end("bad")
    operator.move_on()
    first, audit, second = operator.runs
    assert (audit.launch.base, second.launch.base, second.launch.start) == (first.result, BASE, first.result)
    assert (audit.launch.parent, second.launch.parent) == (first.id, audit.id)


@pytest.mark.parametrize("is_discarded", [False, True])
def test_a_write_holds_the_secret_of_the_write_that_it_starts_from(is_discarded):
    operator = Operator.starting()
    paper, first = operator.paper, operator.baton.run
    paper.record(first.id, ev.Ended("interrupted", None, paper.commit_id(), leak="the value of TOKEN"))
    operator.steer("approve", force=True)
    operator.end(next_stage="implement")
    if is_discarded:
        paper.record(first.id, ev.Discarded("It leaks."))
    operator.move_on()
    assert [run.launch.stage for run in operator.runs] == ["implement", "audit", "implement"]
    assert leaks.recorded(paper, operator.baton.run) == (None if is_discarded else "the value of TOKEN")


# Verbs


def test_verbs_are_checked_against_the_manifest_and_traced_when_refused():
    operator = Operator.starting(
        Manifest("two", (Stage("a", "write"), Stage("b", "read")), ("fallback", "force-audit"))
    )
    tries = [("interrupt", {}), ("force-audit", {}), ("fallback", {"stage": "b"}), ("fallback", {"stage": ""})]
    codes = [refused(operator.steer, verb, **details).code for verb, details in tries]
    assert codes == ["control_disabled", "unknown_stage", "not_a_fallback", "unknown_stage"]
    assert [each["refused"] for each in operator.view["operator_actions"]] == codes


def test_the_verbs_reopen_a_completed_lifecycle():
    operator = Operator.starting().finish()
    assert refused(operator.steer, "approve").code == "no_next_stage"
    operator.steer("interrupt")
    assert operator.refusal_to_seal().code == "not_completed"
    operator.steer("force-audit")
    operator.steer("approve")
    assert not operator.finish().refusal_to_seal()


def test_an_approve_that_was_overtaken_neither_launches_nor_stops_anything():
    operator = Operator.starting()
    operator.end()
    seen = operator.paper.state(operator.life)
    operator.steer("approve")
    assert refused(verbs.steer, operator.space, seen, "approve", "", force=True).code == "baton_moved"
    assert [run.live for run in operator.runs] == [False, True]


def test_force_spares_the_live_stage_if_the_next_could_not_be_launched():
    operator = Operator.starting()
    operator.space.config = Config()
    assert refused(operator.steer, "approve", force=True).code == "unknown_agent"
    assert operator.baton.live


def test_a_stranger_steers_nothing():
    first = Operator.starting().finish(dou=Ending(dou_index="1"))
    before, stranger = first.view, first.clone("stranger", enrolled=False)
    stranger.steer("accept-dou", finding="All of it")
    stranger.steer("fallback", stage="implement")
    assert refused(stranger.steer, "approve").code == "untrusted_signer"
    first.paper.pull(stranger.paper)
    assert first.view == before
