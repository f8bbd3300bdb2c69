"""Works out where a lifecycle stands, given its runs, and holds the rules that depend on that.

The *baton* is what one stage hands to the next: the work so far and the reports. A *leg* is a stage together with the
run that was launched for it. No other run stands in for that one.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

from vibegit.model.errors import Refusal
from vibegit.model.events import StageLaunched, Steered
from vibegit.model.lifecycle import Lifecycle, distinct
from vibegit.model.names import ledger_path
from vibegit.model.plans import GATES, Stage
from vibegit.model.run import Run
from vibegit.model.settlement import ended_cleanly
from vibegit.model.text import count

Phase = Literal["running", "waiting", "interrupted", "completed", "failed"]


def report_path(run: Run) -> str:
    """Where the run's report is in the ledger's tree, or would be."""
    return ledger_path(run.id, run.report.name if run.report else "report.md")


class Gap(NamedTuple):
    """One thing that stands between a lifecycle's work and a seal."""

    code: str
    cause: str
    remedy: str


class Baton:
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

    @cached_property
    def clean(self) -> bool:
        """Whether the last stage ended cleanly."""
        return self.run is not None and ended_cleanly(self.run)

    @property
    def falls_back(self) -> bool:
        """Whether the last stage went wrong by itself, and the manifest says where to go then."""
        if not self.stage or not self.run or self.run.live or self.clean:
            return False
        return bool(self.stage.fallback) and self.run.execution != "interrupted" and not self.run.doubt

    @cached_property
    def next_stage(self) -> str | None:
        """The stage to launch next: an operator's choice, else a fallback, the last worker's, or the manifest's."""
        manifest = self.life.manifest
        if self.life.steered_to:
            return self.life.steered_to
        if not self.stage or not self.run:
            return manifest.order[0]
        if self.falls_back:
            return self.stage.fallback
        return self.steers_to(self.run) or manifest.after(self.stage.id)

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

    @property
    def dou_index(self) -> int | None:
        """How many findings are open, by the latest stage that said so or was asked to."""
        for stage, run in reversed(self.legs):
            gave_index = run.claim is not None and run.claim.dou_index is not None
            if not run.live and (stage.id == "dou" or gave_index):
                return _open_findings(run)
        return None

    @property
    def last_write(self) -> Run | None:
        return next((run for stage, run in reversed(self.legs) if stage.phase == "write"), None)

    @property
    def accepted(self) -> list[str]:
        """The findings that count for the seal: those accepted since the last write."""
        write = self.last_write.id if self.last_write else None
        return distinct(each for each in self.life.acceptances if each.write == write)

    @property
    def work(self) -> str:
        """The commit that the next stage starts from. What a read stage changed is not carried on."""
        for stage, run in reversed(self.legs):
            if stage.phase == "write" and run.result:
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
        return self.clean or self.falls_back

    def steers_to(self, run: Run) -> str | None:
        """The stage that the run's report asks for, if the manifest has it."""
        if not run.claim or not run.claim.next_stage:
            return None
        asked = run.claim.next_stage.lower()
        return asked if asked in self.life.manifest.order else None

    def sends_back(self, stage: Stage, run: Run) -> str | None:
        """Where a stage steered, if that asks for earlier stages again or for more writing."""
        manifest = self.life.manifest
        asked = self.steers_to(run)
        if asked is None:
            return None
        earlier = manifest.order.index(asked) <= manifest.order.index(stage.id)
        writes_after_gate = stage.id in GATES and manifest.stage(asked).phase == "write"
        return asked if earlier or writes_after_gate else None

    def is_current(self, stage: Stage, run: Run) -> bool:
        """Whether the leg made the work as it is now, or looked at that very commit."""
        if stage.phase == "write":
            return run is self.last_write
        return run.launch.base == self.work

    def again(self, stage: str) -> str:
        """The commands that run this stage next."""
        if stage == "audit" and "force-audit" in self.life.manifest.controls:
            return f"{self.life.command('force-audit')} && {self.approve}"
        return f"{self.life.command('fallback')} --stage {stage} && {self.approve}"

    @property
    def approve(self) -> str:
        """The command that launches the next stage."""
        command = self.life.command("approve")
        return f"{command} --force" if self.missing else command

    def check_steering(self, event: Steered) -> None:
        """Raises a Refusal unless an operator may steer so now."""
        if event.action == "approve":
            self.require_next()
            self._require_reports(excused=event.forced or ())
            self.require_idle()
        if event.action == "fallback":
            self._require_way_back(event.stage)

    def _require_reports(self, excused: tuple[str, ...]) -> None:
        missing = [report_path(run) for run in self.missing if run.id not in excused]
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
            hint = gaps[0].remedy if self.phase == "completed" else life.command("status")
            raise Refusal(gaps[0].code, f"{life.id} cannot be sealed: {causes}", hint)

    def gaps(self) -> list[Gap]:
        """All that stands between the lifecycle's work and a seal."""
        gates = [gate for gate in GATES if gate in self.life.manifest.order]
        gaps = [gap for gap in map(self._gap_at, gates) if gap]
        if self.phase != "completed":
            state = self.life.doubt or self.phase
            gaps.append(Gap("not_completed", f"it is {state}, not completed", remedy=self.life.command("status")))
        return gaps

    def _gap_at(self, gate: str) -> Gap | None:
        stage = self.life.manifest.stage(gate)
        run = self._run_since_last_write(stage)
        if run is None:
            cause = "has not run since the last write"
        elif run.live:
            cause = "is still running"
        elif not ended_cleanly(run):
            cause = "did not end cleanly"
        elif back := self.sends_back(stage, run):
            cause = f"steered back to {back}"
        elif gate == "dou":
            return self._open_findings_gap(run)
        else:
            return None
        return Gap(f"{gate}_required", f"the {gate} stage {cause}", remedy=self.again(gate))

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

    def _open_findings_gap(self, dou: Run) -> Gap | None:
        found = _open_findings(dou)
        accepted = len(self.accepted)
        if found is None:
            return Gap("dou_unknown", "the dou stage gave no valid dou_index", remedy=self.again("dou"))
        if found <= accepted:
            return None
        return Gap(
            "dou_open",
            f"dou_index is {found}, with {count(accepted, 'finding')} accepted since the last write",
            remedy=f"fix what is open, or for each finding: {self.life.command('accept-dou')} --finding TEXT",
        )


def _open_findings(run: Run) -> int | None:
    return run.claim.open_findings if run.claim else None
