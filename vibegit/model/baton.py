"""Works out where a lifecycle stands, given its runs, and holds the rules that depend on that.

The *baton* is what one stage hands to the next: the work so far and the reports. A *leg* is a stage together with the
run that was launched for it. No other run stands in for that one.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

from vibegit.model import gates
from vibegit.model.errors import Refusal
from vibegit.model.events import FindingAccepted, StageLaunched, Steered
from vibegit.model.gates import Gap, Report
from vibegit.model.lifecycle import Lifecycle, distinct
from vibegit.model.plans import GATES, Stage
from vibegit.model.run import Run
from vibegit.model.settlement import ended_cleanly

Phase = Literal["running", "waiting", "interrupted", "completed", "failed"]


def is_clean(run: Run) -> bool:
    """Whether a stage ended cleanly, and is still wanted."""
    return ended_cleanly(run) and not run.discarded


class Baton:
    """A lifecycle together with its runs."""

    def __init__(self, life: Lifecycle, find_run: Callable[[str], Run | None]) -> None:
        self.life = life
        self.legs: list[tuple[Stage, Run]] = []
        self.stage: Stage | None = None  # of the last leg
        self.run: Run | None = None  # of the last leg
        for launch in life.stages:
            run = find_run(launch.run)
            if run and run.launch.lifecycle == life.id and run.launch.stage == launch.stage:
                self.stage = life.manifest.stage(launch.stage)
                self.run = run
                self.legs.append((self.stage, run))

    @property
    def live(self) -> list[Run]:
        return [run for _, run in self.legs if run.live]

    @property
    def redacted(self) -> bool:
        """Whether its task or a report was taken out of the ledger, so that no further stage could be told them."""
        return any(run.redacted for _, run in self.legs)

    @cached_property
    def clean(self) -> bool:
        """Whether the last stage ended cleanly."""
        return self.run is not None and is_clean(self.run)

    @property
    def fallback(self) -> str | None:
        """Where to go if the last stage went wrong by itself. Unless the manifest says, a write is done again."""
        stage, run = self.stage, self.run
        if not stage or not run or run.live or self.clean or run.execution == "interrupted" or run.doubt:
            return None
        if stage.fallback or stage.phase == "read":
            return stage.fallback
        return gates.sends_back(self.life.manifest, stage, run) or stage.id

    @cached_property
    def next_stage(self) -> str | None:
        """The stage to launch next: an operator's choice, else a fallback, the last worker's, or the manifest's."""
        manifest = self.life.manifest
        if self.life.steered_to:
            return self.life.steered_to
        if not self.stage or not self.run:
            return manifest.order[0]
        return self.fallback or gates.steers_to(manifest, self.run) or manifest.after(self.stage.id)

    @property
    def next_agent(self) -> str:
        """Who runs the next stage. The stage's own agent comes first, so that a worker cannot choose its auditor."""
        if self.next_stage and (pinned := self.life.manifest.stage(self.next_stage).agent):
            return pinned
        for _, run in reversed(self.legs):
            if asked := self._agent_asked_for(run):
                return asked
        return self.life.start.agent

    def _agent_asked_for(self, run: Run) -> str | None:
        """The known agent that the run's report names, in any letter case."""
        if not run.claim or not run.claim.next_agent:
            return None
        known = self.life.start.agents
        if run.claim.next_agent in known:
            return run.claim.next_agent
        return {name.lower(): name for name in known}.get(run.claim.next_agent.lower())

    @property
    def carried(self) -> list[Run]:
        """The runs whose reports the baton holds or waits for."""
        return [run for _, run in self.legs if run.report or run.id not in self.life.dropped]

    @property
    def missing(self) -> list[Run]:
        """The runs whose reports the baton waits for."""
        return [run for run in self.carried if not run.report]

    @cached_property
    def _counting_leg(self) -> tuple[Stage, Run] | None:
        """The latest leg that said how many findings are open, or was asked to."""
        for stage, run in reversed(self.legs):
            if not run.live and (stage.id == "dou" or (run.claim and run.claim.counts_findings)):
                return stage, run
        return None

    @property
    def dou_index(self) -> int | None:
        """How many findings are open, by the latest stage that said so or was asked to."""
        claim = self._counting_leg[1].claim if self._counting_leg else None
        return claim.open_findings if claim else None

    @cached_property
    def last_write(self) -> Run | None:
        """The run of the latest stage that writes, however it ended."""
        return next((run for stage, run in reversed(self.legs) if stage.phase == "write"), None)

    @cached_property
    def work(self) -> str:
        """The commit that the next stage starts from. What was discarded, or changed by a read, is not carried on."""
        for stage, run in reversed(self.legs):
            if stage.phase == "write" and run.result and not run.discarded:
                return run.result
        return self.life.start.start or self.life.start.base

    @property
    def phase(self) -> Phase:
        if self.life.failed:
            return "failed"
        if self.life.interrupted:
            return "interrupted"
        if self.live:
            return "running"
        if self.clean and not self.next_stage and not self.life.doubt:
            return "completed"
        return "waiting"

    @property
    def moves_on(self) -> bool:
        """Whether `--await` may launch the next stage without an operator."""
        if self.phase != "waiting" or self.life.contested or self.life.steered_to or not self.next_stage:
            return False
        return self.clean or self.fallback is not None

    def is_current(self, stage: Stage, run: Run) -> bool:
        """Whether the leg made the work as it is now, or looked at that very commit."""
        if stage.phase == "write":
            return run is self.last_write
        return run.launch.base == self.work

    def check_steering(self, event: Steered) -> None:
        """Raises a Refusal unless an operator may steer so now."""
        if event.action == "approve":
            self.require_next()
            self._require_reports(excused=event.forced or ())
            self.require_idle()
        if event.action == "fallback":
            self._require_way_back(event.stage)

    def _require_reports(self, excused: tuple[str, ...]) -> None:
        missing = [run.report_path for run in self.missing if run.id not in excused]
        if not missing:
            return
        hint = f"go on without with `{self.life.command('approve')} --force`"
        if self.live:
            hint = f"wait with `{self.life.command('await')}`, or {hint}"
        raise Refusal("reports_missing", f"the baton lacks {', '.join(missing)}", hint)

    def _require_way_back(self, target: str | None) -> None:
        order = self.life.manifest.order
        if not self.stage or target not in order:
            return
        so_far = order[: order.index(self.stage.id) + 1]
        if target not in (*so_far, self.stage.fallback):
            raise Refusal(
                "not_a_fallback",
                f"'{target}' comes after '{self.stage.id}', and fallback only goes back",
                f"choose from {', '.join(so_far)}",
            )

    def check_launch(self, event: StageLaunched) -> None:
        """Raises a Refusal unless this stage is next, and whoever launches it may do so."""
        self.require_idle()
        previous = self.life.moves[-1].event if self.life.moves else None
        may_launch = {
            "start": not self.life.stages,
            "await": self.moves_on,
            "approve": isinstance(previous, Steered) and previous.action == "approve",
        }
        if not may_launch[event.by] or event.stage != self.next_stage:
            raise Refusal("baton_moved", f"the baton is not ready for '{event.stage}'", self.life.command("status"))
        if event.answers != self.to_answer(event.stage):
            raise Refusal("baton_moved", f"another '{event.stage}' has just reported", self.life.command("status"))

    def check_acceptance(self, event: FindingAccepted) -> None:
        """Raises a Refusal unless a report that a gate goes by has that finding."""
        if not any(each.run.id == event.report and event.number <= each.found for each in self.verdicts):
            raise Refusal("unknown_finding", "no report on the work has that finding", self.life.command("status"))

    def require_next(self) -> None:
        if self.next_stage:
            return
        if self.live:
            wait = f"wait with `{self.life.command('await')}`, or stop it with `{self.life.command('interrupt')}`"
            raise Refusal("no_next_stage", f"no stage follows {self.live[-1].id}, which is still running", wait)
        raise Refusal(
            "no_next_stage", "the baton holds no next stage", f"{self.life.command('fallback')} --stage STAGE"
        )

    def require_idle(self) -> None:
        if self.live:
            raise Refusal("stage_live", f"{self.live[0].id} is still running", self.life.command("await"))

    def require_sealable(self, run: Run) -> None:
        """Raises a Refusal unless the run is the last write, and nothing stands between it and a seal."""
        life = self.life
        write = self.last_write
        if not write or write.id != run.id:
            raise Refusal(
                "not_last_write", f"of the runs of {life.id}, only the last write can be sealed", life.command("status")
            )
        if gaps := self.gaps():
            causes = "; ".join(gap.cause for gap in gaps)
            raise Refusal(gaps[0].code, f"{life.id} cannot be sealed: {causes}", life.command("status"))

    # Gates

    def gaps(self) -> list[Gap]:
        """All that stands between the lifecycle's work and a seal, or a criterion that names it."""
        gaps = [gap for gap in map(self._gap_at, self.gate_stages) if gap]
        write = self.last_write
        if self.phase != "completed":
            gaps.append(Gap("not_completed", f"it is {self.life.doubt or self.phase}, not completed"))
        elif write and (write.discarded or write.doubt or not write.claims_success or write.status != "passed"):
            state = "was discarded" if write.discarded else "is not proven"
            gaps.insert(0, Gap("not_proven", f"its last write {state}", write.launch.stage))
        return gaps

    @cached_property
    def gate_stages(self) -> list[Stage]:
        """The stages that judge the work. Where nothing was written, the one that counted findings does too."""
        names = list(GATES)
        if self._counting_leg and not self.last_write:
            names.append(self._counting_leg[0].id)
        return [stage for stage in self.life.manifest.stages if stage.id in names]

    @cached_property
    def verdicts(self) -> list[Report]:
        """The reports that the gates go by, the last gate's first."""
        return [report for stage in reversed(self.gate_stages) for report in self._verdicts_at(stage)]

    @property
    def objections(self) -> list[Gap]:
        """What those reports say against the work. A stage that is yet to report, or died, says nothing."""
        found = (gates.objection(self.life.manifest, report) for report in self.verdicts)
        return [gap for gap in found if gap]

    def _gap_at(self, stage: Stage) -> Gap | None:
        gate = stage.id
        run = self._run_since_last_write(stage)
        if run is None:
            return Gap(f"{gate}_required", f"the {gate} stage has not run since the last write", gate)
        if run.live:
            return Gap(f"{gate}_required", f"the {gate} stage is still running", gate)
        if gap := gates.objection(self.life.manifest, self.report_of(stage, run)):
            return gap
        for other in self._verdicts_at(stage):
            if gap := gates.objection(self.life.manifest, other):
                return gap._replace(cause=f"{gap.cause} in {other.run.id}, which no later {gate} has answered")
        if run.discarded:
            return Gap(f"{gate}_required", f"the {gate} stage was discarded", gate)
        return None

    def _verdicts_at(self, stage: Stage) -> list[Report]:
        """The stage's unanswered reports, newest first, once it has looked at the latest work."""
        if not self._run_since_last_write(stage):
            return []
        return [self.report_of(stage, run) for run in reversed(self.unanswered(stage.id)) if not run.live]

    def _run_since_last_write(self, stage: Stage) -> Run | None:
        """The stage's latest run that came after the last write, and looked at it.

        Order alone would not do: a join of two clones can put an audit of one write after another write.
        """
        for leg_stage, run in reversed(self.legs):
            if run is self.last_write:
                break
            if leg_stage is stage and self.is_current(stage, run):
                return run
        return None

    def unanswered(self, stage: str) -> list[Run]:
        """The stage's runs whose reports stand, oldest first.

        A report stands until the stage reports again, from a launch that had seen it. So of two clones' reports,
        neither hides the other.
        """
        answers = {launch.run: launch.answers for launch in self.life.stages}
        standing: list[Run] = []
        for leg_stage, run in self.legs:
            if leg_stage.id == stage and run.report:
                answered = answers[run.id]
                unseen = [] if answered is None else [each for each in standing if each.id not in answered]
                standing = [*unseen, run]
        return standing

    def to_answer(self, stage: str) -> tuple[str, ...] | None:
        """The `answers` of a launch of this stage now."""
        return tuple(run.id for run in self.unanswered(stage))

    def report_of(self, stage: Stage, run: Run) -> Report:
        """The leg, with the findings of its report that were accepted."""
        accepted = {}
        if run.origin.format == 1 and self._counting_leg and run is self._counting_leg[1]:
            accepted = dict(enumerate(self._accepted_for_write[: self.dou_index or 0], 1))
        for each in self._acceptances.get(run.id, ()):
            accepted.setdefault(each.number, each.finding)
        return Report(stage=stage, run=run, accepted=accepted)

    @cached_property
    def _acceptances(self) -> dict[str | None, list[FindingAccepted]]:
        """The acceptances by the report that they name."""
        by_report: dict[str | None, list[FindingAccepted]] = {}
        for each in self.life.acceptances:
            by_report.setdefault(each.report, []).append(each)
        return by_report

    @property
    def _accepted_for_write(self) -> list[str]:
        """The findings that were accepted in format 1, which names the last write and no report."""
        write = self.last_write.id if self.last_write else None
        return distinct(each for each in self._acceptances.get(None, ()) if each.write == write)


class FirstFormatBaton(Baton):
    """Judges the events of format 1 by that format's rules, which were less strict."""

    @property
    def fallback(self) -> str | None:
        return super().fallback if self.stage and self.stage.fallback else None

    def to_answer(self, stage: str) -> None:
        return None

    def check_acceptance(self, event: FindingAccepted) -> None:
        """Any finding could be accepted at any time."""

    def _gap_at(self, stage: Stage) -> Gap | None:
        run = self._run_since_last_write(stage)
        if run and run.claim and ended_cleanly(run) and not gates.sends_back(self.life.manifest, stage, run):
            found = run.claim.open_findings
            if stage.id != "dou" or (found is not None and found <= len(self._accepted_for_write)):
                return None
        return Gap(f"{stage.id}_required", f"the {stage.id} stage has not let the work stand", stage.id)
