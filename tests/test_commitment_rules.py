"""The closure invariant, episodes and the scheduler, on ledgers in memory."""

import math
import random
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from typing import get_args

import pytest
from msgspec.structs import replace
from paper import Paper, key, refused

from vibegit.model import events as ev
from vibegit.model import rules, schedule
from vibegit.model.claim import Claim
from vibegit.model.errors import Refusal
from vibegit.model.names import TRUST
from vibegit.model.plans import STRENGTHS, Criterion, Spec, Verdict, Wake
from vibegit.model.proof import Proof, Terms

OLD, NEW = "a" * 40, "b" * 40
TESTS, DOCS = Criterion("tests", "shell", "make test"), Criterion("docs", "file_exists", "README.md")
TASTE, LEGAL = Criterion("taste", "judgement", "It reads well"), Criterion("legal", "receipt", "Approved")
HOUR = 3600


class Holder:
    """One clone's hold on one commitment."""

    def __init__(self, paper, id_):
        self.paper, self.id = paper, id_

    @classmethod
    def opening(cls, *criteria, paper=None, **spec):
        paper = paper or Paper("first")
        holder = cls(paper, paper.new_id("cmt"))
        holder.record(ev.Opened(Spec("Exact halves", criteria, **spec), OLD, Terms()))
        return holder

    def clone(self, name="second", **how):
        return Holder(self.paper.clone(name, **how), self.id)

    @property
    def state(self):
        return self.paper.state(self.id)

    def record(self, event, **how):
        return self.paper.record(self.id, event, **how)

    def evaluate(self, commit=OLD, **outcomes):
        return self.record(ev.Evaluated(commit, tuple(ev.Observation(*each) for each in outcomes.items())))

    def attest(self, name, commit=OLD, signer="person"):
        return self.record(ev.Attested(commit, name, "I looked."), signer=signer)

    def amend(self, *criteria, **changes):
        spec = self.state.spec
        return self.record(ev.Amended(replace(spec, criteria=(*spec.criteria, *criteria), **changes)))

    def fulfil(self, commit=OLD, **how):
        return self.record(ev.Closed("fulfilled", commit, self.state.grounds(commit)), **how)

    def episode(self, status="completed", learned=None, cost=None, **outcomes):
        paper = self.paper
        run, result = paper.new_id("impl"), paper.commit_id()
        self.record(ev.EpisodeStarted(run))
        paper.record(run, ev.Launched("crew", "implement", OLD, Terms(), 60, commitment=self.id))
        paper.record(run, ev.Ended("exited", 0, result, Claim(status, learned=learned), cost_usd=cost), ["report.md"])
        paper.record(run, ev.Proved(result, Terms(), Proof()))
        self.evaluate(result, **outcomes)
        self.record(rules.episode_end(paper.state(run)))
        return self.state.episodes[-1].advancement

    def standing(self, hours=0):
        return schedule.standing(self.state, self.paper.now + hours * HOUR, self.paper.signer)

    @property
    def hold(self):
        return (self.standing().withheld or "").partition(":")[0]


# Any sequence


class Trial:
    """Notes what each event would show if it were believed, and holds every `fulfilled` to those notes."""

    def __init__(self, seed, seen):
        self.dice, self.seen = random.Random(seed), seen
        criteria = self.dice.sample([TESTS, DOCS, TASTE, replace(LEGAL, required=False)], self.dice.randint(1, 3))
        first = Holder.opening(*criteria, evidence=self.dice.choice(STRENGTHS))
        first.paper.record(TRUST, ev.Enrolled(key("notary"), "attester"), signer="person")
        self.holders = [first, first.clone(), first.clone("stranger", enrolled=False)] if seed % 3 else [first]
        self.shown = {}  # for each event, the criteria it speaks of: the commit, and the strength or None

    def commit(self):
        return self.dice.choices([OLD, NEW], [4, 1])[0]

    def evaluate(self, holder):
        commit, criteria = self.commit(), [each for each in holder.state.spec.criteria if each.checkable]
        outcomes = {each.id: self.dice.choices(get_args(ev.Outcome), [6, 1, 1])[0] for each in criteria}
        entry = holder.evaluate(commit, **outcomes)
        self.shown[entry.commit] = {each: (commit, "observed" * (outcomes[each.id] == "passed")) for each in criteria}

    def vouch(self, holder):
        commit, criterion = self.commit(), self.dice.choice(holder.state.spec.criteria)
        strength = self.dice.choice(["asserted", "cited", "attested", "attested"])
        if strength == "attested":
            entry = holder.attest(criterion.id, commit, self.dice.choice(["person", "notary", holder.paper.signer]))
        else:
            cited = ("README.md", OLD) if strength == "cited" else ()
            entry = holder.record(ev.Asserted(commit, criterion.id, "Sure.", *cited), checked=self.dice.random() < 0.7)
        self.shown[entry.commit] = {criterion: (commit, strength)}

    def amend(self, holder):
        """Both clones may add a criterion called `extra`, and mean different things by it."""
        spec, extra = holder.state.spec, Criterion("extra", "shell", f"make {holder.paper.signer}")
        kept = [each for each in spec.criteria if self.dice.random() < 0.9]
        added = [extra] * (self.dice.random() < 0.5) * all(each.id != "extra" for each in kept)
        evidence = self.dice.choice([spec.evidence, spec.evidence, *STRENGTHS])
        holder.record(ev.Amended(replace(spec, criteria=(*kept, *added), evidence=evidence)))

    def fulfil(self, holder):
        holder.fulfil(self.commit(), checked=self.dice.random() < 0.7)

    def pause(self, holder):
        wake = Wake("signal", "go")
        holder.record(self.dice.choice([ev.Suspended(wake), ev.Woken("", wake), ev.Resumed("Go on.")]))

    def work(self, holder):
        if holder.paper.signer != "stranger":
            holder.episode(self.dice.choice(["completed", "blocked"]))

    def revoke(self, holder):
        holder.paper.record(TRUST, ev.Revoked("notary"), signer="person")

    def pull(self, holder):
        holder.paper.pull(self.dice.choice(self.holders).paper)
        self.seen["contested"] += holder.state.contested

    def check(self, holder):
        state = holder.state
        if state.closure and state.closure.verdict == "fulfilled":  # even while a contest hides the verdict
            self.check_fulfilment(holder, state)
        if not state.closed and holder.paper.signer != "stranger":
            closing = Holder(Paper(holder.paper.signer, holder.paper), holder.id)
            closing.record(ev.Closed("failed"))
            assert closing.state.verdict == "failed"

    def check_fulfilment(self, holder, state):
        revocations = [each for each in holder.paper.stream(TRUST) if isinstance(each.event, ev.Revoked)]
        believed = [
            entry
            for entry in sorted(holder.paper.stream(holder.id), key=lambda entry: entry.order)
            if entry.signer != "stranger"
            and (entry.signer in ("person", "notary")) == isinstance(entry.event, ev.Attested)
            and (entry.signer != "notary" or all(each.follows(entry) for each in revocations))
        ]
        specs = [entry.event.spec for entry in believed if isinstance(entry.event, ev.Opened | ev.Amended)]
        minimum = max(STRENGTHS.index(spec.evidence) for spec in specs)
        required = {(each.subject, each.checkable) for spec in specs for each in spec.criteria if each.required}
        assert required
        for subject, checkable in required:
            best = -1
            for entry in believed:
                for criterion, (commit, strength) in self.shown.get(entry.commit, {}).items():
                    if (criterion.subject, commit) != (subject, state.closure.commit):
                        continue
                    if not strength:
                        best = -1
                    elif not checkable or strength == "observed" or (strength == "attested" and best >= 0):
                        best = max(best, STRENGTHS.index(strength))
            assert best >= minimum, f"'{subject}' does not bear the fulfilment out"
        self.seen[STRENGTHS[minimum]] += 1

    def play(self, steps):
        deeds = {self.evaluate: 6, self.vouch: 8, self.amend: 2.5, self.fulfil: 4, self.pause: 1, self.work: 0.5}
        deeds |= {self.revoke: 0.4, self.pull: 1.5}
        for deed in self.dice.choices(list(deeds), list(deeds.values()), k=steps):
            holder = self.dice.choices(self.holders, [3, 3, 1][: len(self.holders)])[0]
            holder.paper.now += self.dice.randint(0, 2)
            with suppress(Refusal):
                deed(holder)
            self.check(holder)
        for holder in self.holders * 2:
            for other in self.dice.sample(self.holders, len(self.holders)):
                holder.paper.pull(other.paper)
        self.check(self.holders[0])
        assert all(holder.state == self.holders[0].state for holder in self.holders)
        for deed in (self.fulfil, self.evaluate, self.fulfil, self.vouch, self.vouch, self.fulfil):
            with suppress(Refusal):
                deed(self.holders[0])
            self.check(self.holders[0])


@pytest.mark.parametrize("seeds", [range(400), pytest.param(range(400, 4000), marks=pytest.mark.optional)], ids=str)
def test_no_sequence_fulfils_below_the_declared_strength_or_bars_a_failure(seeds):
    seen = Counter()
    for seed in seeds:
        Trial(seed, seen).play(5 + seed % 35)
    assert all(seen[each] for each in (*STRENGTHS, "contested")), seen


# Closing


def test_a_refusal_lists_each_outstanding_criterion_and_what_it_lacks():
    holder = Holder.opening(TESTS, DOCS, TASTE, LEGAL, Criterion("spare", "shell", "false", required=False))
    holder.evaluate(tests="failed", docs="passed")
    holder.record(ev.Asserted(OLD, "taste", "Sure."))
    first, *gaps = refused(holder.fulfil).message.splitlines()
    assert "takes observed evidence" in first
    assert gaps == [
        "tests: failed, needs observed",
        "taste: only asserted, needs attested",
        "legal: pending, needs attested",
    ]


def test_evidence_is_for_one_commit():
    holder = Holder.opening(TESTS)
    holder.evaluate(OLD, tests="passed")
    assert f"the evidence is for {OLD[:12]}" in refused(holder.fulfil, NEW).message


def test_nothing_is_fulfilled_without_a_required_criterion():
    holder = Holder.opening(replace(TESTS, required=False))
    holder.evaluate(tests="passed")
    assert "no required criterion" in refused(holder.fulfil).message


def test_attesting_a_checkable_criterion_only_raises_an_observed_pass():
    holder = Holder.opening(TESTS, evidence="attested")
    assert refused(holder.attest, "tests").code == "machine_checkable"
    grounds = [holder.evaluate(tests="passed").commit]
    assert refused(holder.attest, "tests", signer="first").code == "not_authorised"
    grounds.append(holder.attest("tests").commit)
    holder.evaluate(tests="passed")
    assert refused(holder.record, ev.Closed("fulfilled", OLD)).code == "wrong_grounds"
    assert holder.fulfil().event.rests_on == tuple(grounds)


@pytest.mark.parametrize("verdict", sorted(set(get_args(Verdict)) - {"fulfilled"}))
def test_bad_news_is_recorded_in_any_phase_and_nothing_follows_it(verdict):
    holder = Holder.opening(TESTS)
    holder.record(ev.EpisodeStarted(holder.paper.new_id("impl")))
    holder.record(ev.Suspended(Wake("question", "Which?")))
    holder.record(ev.Closed(verdict))
    assert holder.state.verdict == verdict
    for event in (ev.Closed("failed"), ev.Resumed("On."), ev.Amended(pinned=True), ev.Evaluated(OLD, ())):
        assert refused(holder.record, event).code == "closed"


def test_an_amendment_never_weakens():
    holder = Holder.opening(TESTS, DOCS)
    spec = holder.state.spec
    weaker = {"evidence": "cited"}, {"criteria": (TESTS,)}, {"criteria": (TESTS, replace(DOCS, required=False))}
    for changes in weaker:
        assert refused(holder.record, ev.Amended(replace(spec, **changes))).code == "weaker_spec"


# Two clones


def test_a_criterion_added_elsewhere_takes_a_fulfilment_away():
    first = Holder.opening(TESTS)
    second = first.clone()
    first.evaluate(tests="passed")
    first.fulfil()
    second.amend(DOCS)
    first.paper.pull(second.paper)
    assert (first.state.verdict, first.hold) == (None, "contested")
    assert "docs: pending" in refused(first.fulfil).message


def test_two_criteria_with_one_id_share_no_evidence():
    first = Holder.opening()
    second = first.clone()
    first.amend(TESTS)
    second.paper.now += 60
    second.amend(replace(TESTS, subject="true"))
    second.evaluate(tests="passed")
    first.paper.pull(second.paper)
    assert [each.subject for each in first.state.short_of(OLD)] == ["make test", "true"]
    first.evaluate(**{each.id: "passed" for each in first.state.spec.criteria})
    assert not first.state.short_of(OLD)
    second.paper.now += 60
    second.evaluate(tests="failed")
    first.paper.pull(second.paper)
    assert refused(first.fulfil).code == "not_fulfilled"


def test_a_tick_on_one_clone_neither_contests_nor_undoes_what_another_did():
    first, wake, question = Holder.opening(TESTS), Wake("until", "now"), Wake("question", "Which?")
    first.record(ev.Suspended(wake))
    second = first.clone()
    first.record(ev.Woken("", wake))
    first.record(ev.Suspended(question))
    second.paper.now += 60
    second.record(ev.Woken("", wake))
    first.paper.pull(second.paper)
    assert (first.state.contested, first.state.wake) == (False, question)


@pytest.mark.parametrize("delay", [-60, 60])
def test_amendments_merge_key_by_key_and_the_lower_of_two_limits_holds(delay):
    first = Holder.opening(TESTS, budget_usd=Decimal(500), expires_at=10**10)
    first.paper.now += 100
    second = first.clone()
    first.paper.now += 100
    second.paper.now = first.paper.now + delay
    first.amend(budget_usd=Decimal(5), budget_episodes=2, expires_at=None)
    second.amend(stakes="costly", budget_episodes=50)
    first.paper.pull(second.paper)
    spec = first.state.spec
    assert (spec.budget_usd, spec.stakes, spec.budget_episodes, spec.expires_at) == (5, "costly", 2, None)


@pytest.mark.parametrize("tick_is_later", [False, True])
@pytest.mark.parametrize(
    ("deed", "verdict"), [("move", None), ("start", None), ("fulfil", "fulfilled"), ("pin", "expired")]
)
def test_a_stale_clones_expiry_gives_way_to_what_it_had_not_seen(tick_is_later, deed, verdict):
    first = Holder.opening(TESTS, expires_at=1000)
    first.evaluate(tests="passed")
    stale = first.clone()
    (stale if tick_is_later else first).paper.now += 60
    {
        "move": lambda: first.amend(expires_at=10**10),
        "start": lambda: first.record(ev.EpisodeStarted(first.paper.new_id("impl"))),
        "fulfil": first.fulfil,
        "pin": lambda: first.record(ev.Amended(pinned=True)),
    }[deed]()
    stale.record(ev.Expired(1000))
    stale.paper.pull(first.paper)
    assert (stale.state.verdict, stale.state.contested) == (verdict, False)


@pytest.mark.parametrize("verdict", ["expired", "abandoned"])
def test_a_contested_closure_can_be_undone_only_if_it_is_an_expiry(verdict):
    first = Holder.opening(TESTS, expires_at=1000)
    stale = first.clone()
    first.amend(expires_at=10**10)
    stale.paper.now += 60
    stale.record(ev.Closed(verdict))  # as a tick of the first format did
    first.paper.pull(stale.paper)
    with suppress(Refusal):
        first.record(ev.Resumed("The deadline was moved."))
    assert (first.state.closure is None, not first.hold) == (verdict == "expired",) * 2


def test_an_episode_that_a_stale_clone_gave_up_keeps_its_true_end():
    first = Holder.opening(TESTS)
    run = first.paper.new_id("impl")
    first.record(ev.EpisodeStarted(run))
    first.paper.record(run, ev.Launched("crew", "implement", OLD, Terms(), 60, commitment=first.id))
    stale = first.clone()
    stale.paper.record(run, ev.Ended("lost"))
    stale.record(rules.episode_end(stale.paper.state(run)))
    first.paper.now += 60
    first.paper.record(run, ev.Ended("interrupted", None, NEW, cost_usd=Decimal(3)))
    first.record(rules.episode_end(first.paper.state(run)))
    stale.paper.pull(first.paper)
    assert (stale.state.episodes[0].result, stale.state.spent) == (NEW, 3)


def test_a_pass_answers_only_the_failures_that_it_had_seen():
    first = Holder.opening(TESTS)
    second = first.clone()
    first.evaluate(tests="failed")
    second.paper.now += 30
    second.evaluate(tests="failed")
    first.paper.now += 60
    first.evaluate(tests="passed")
    first.paper.pull(second.paper)
    assert refused(first.fulfil).code == "not_fulfilled"
    first.evaluate(tests="passed")
    first.fulfil()


def test_a_resume_answers_no_question_that_it_had_not_seen():
    first, question = Holder.opening(TESTS), Wake("question", "Which rate?")
    first.record(ev.Suspended(Wake("signal", "go")))
    second = first.clone()
    first.record(ev.Suspended(question))
    second.paper.now += 60
    second.record(ev.Resumed("Go on."))
    first.paper.pull(second.paper)
    assert first.state.wake == question


def test_a_strangers_own_fulfilment_reads_as_unknown_until_they_are_enrolled():
    paper = Paper("first")
    stranger = Holder.opening(TESTS, paper=paper.clone("stranger", enrolled=False))
    stranger.evaluate(tests="passed")
    stranger.fulfil()
    assert stranger.state.verdict == "unknown"
    paper.clone("stranger")
    stranger.paper.pull(paper)
    assert stranger.state.verdict == "fulfilled"


# Episodes and holds


def test_only_a_first_pass_advances():
    holder = Holder.opening(TESTS, DOCS, stall_limit=9)
    holder.evaluate(docs="passed")
    assert [
        holder.episode(docs="passed"),
        holder.episode(learned="The cache is stale."),
        holder.episode("failed", "Half done.", tests="passed"),
        holder.episode(tests="failed"),
        holder.episode(tests="passed"),
        holder.episode("blocked", "Which rounding?"),
    ] == ["stalled", "learned", "advanced", "stalled", "stalled", "blocked"]
    assert holder.standing().withheld == "blocked: Which rounding?"


@pytest.mark.parametrize("learned", [None, "A fact."])
@pytest.mark.parametrize("release", ["amend", "resume", "advance"])
def test_the_stall_breaker_trips_and_is_reset(learned, release):
    holder = Holder.opening(TESTS, DOCS, stall_limit=2)
    holder.episode(learned=learned)
    assert not holder.hold
    holder.episode(learned=learned)
    holder.record(ev.Amended(pinned=True))
    assert holder.hold == "stalled"
    {
        "amend": holder.amend,
        "resume": lambda: holder.record(ev.Resumed("Try the cache.")),
        "advance": lambda: holder.episode(tests="passed"),
    }[release]()
    holder.episode(learned=learned)
    assert not holder.hold


def test_money_adds_up_exactly_and_unknown_cost_is_not_zero():
    holder = Holder.opening(TESTS, budget_usd=Decimal("0.8"), stall_limit=9)
    holder.episode()
    assert holder.state.spent is None
    holder.episode(cost=Decimal("0.1"))
    assert not holder.hold
    holder.episode(cost=Decimal("0.7"))
    assert (holder.hold, holder.state.closure) == ("over budget", None)
    holder.amend(budget_usd=Decimal(1))
    assert not holder.hold


def test_an_episode_ends_as_its_run_did():
    holder = Holder.opening(TESTS)
    run = holder.paper.new_id("impl")
    holder.record(ev.EpisodeStarted(run))
    assert refused(holder.record, ev.EpisodeStarted(holder.paper.new_id("impl"))).code == "episode_running"
    assert refused(holder.record, ev.EpisodeEnded(run, "proven", NEW)).code == "episode_mismatch"


def test_a_cycle_of_waiting_is_refused():
    first = Holder.opening(TESTS)
    second, third = (Holder.opening(TESTS, paper=first.paper) for _ in range(2))
    first.record(ev.Suspended(Wake("after", second.id)))
    second.record(ev.Suspended(Wake("after", third.id)))
    for awaited in (first, third):
        assert refused(third.record, ev.Suspended(Wake("after", awaited.id))).code == "cycle"


def test_the_score_is_the_sum_of_its_named_parts():
    paper = Paper("first")
    due = paper.now + 22 * HOUR
    holder = Holder.opening(TESTS, DOCS, paper=paper, stakes="costly", expires_at=due, review_every_hours=5)
    holder.evaluate(tests="passed", docs="failed")
    holder.record(ev.Amended(pinned=True))
    parts = {"pin": 1000, "stakes": 3, "deadline": 2, "staleness": math.log(11), "progress": 1, "review_due": 3}
    assert holder.standing(10).components == pytest.approx(parts, abs=0.01)
    assert holder.standing(10).score == pytest.approx(sum(parts.values()), abs=0.01)
    assert holder.standing(4).components["review_due"] == 0
    assert holder.standing(21.9).components["deadline"] == 50
    assert holder.standing(22).withheld.startswith("expired")
