"""Where a lifecycle stands, given its runs, and the rules that depend on that."""

from collections.abc import Callable, Iterator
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
        """A leg is a stage with the run that was launched for it. No other run stands in for one."""
        self.life = life
        self.legs: list[tuple[Stage, Run]] = [
            (life.manifest.stage(each.stage), run)
            for each in life.stages
            if (run := find_run(each.run)) and (run.launch.lifecycle, run.launch.stage) == (life.id, each.stage)
        ]
        self.stage = self.legs[-1][0] if self.legs else None
        self.run = self.legs[-1][1] if self.legs else None

    @property
    def live(self) -> list[Run]:
        return [run for _, run in self.legs if run.live]

    @cached_property
    def clean(self) -> bool:
        return self.run is not None and ended_cleanly(self.run)

    @property
    def falls_back(self) -> bool:
        """The last stage went wrong by itself, and the manifest says where to go then."""
        if not self.stage or not self.run or self.run.live or self.clean:
            return False
        return bool(self.stage.fallback) and self.run.execution != "interrupted" and not self.run.doubt

    @cached_property
    def next_stage(self) -> str | None:
        manifest = self.life.manifest
        if self.life.steered_to or not self.stage or not self.run:
            return self.life.steered_to or manifest.order[0]
        if self.falls_back:
            return self.stage.fallback
        return self.steers_to(self.run) or manifest.after(self.stage.id)

    @property
    def next_agent(self) -> str:
        """A stage's own agent comes first, so that a worker cannot choose its auditor."""
        if self.next_stage and (pinned := self.life.manifest.stage(self.next_stage).agent):
            return pinned
        known = {name.lower(): name for name in self.life.start.agents}
        for _, run in reversed(self.legs):
            asked = (run.claim.next_agent or "") if run.claim else ""
            if asked.lower() in known:
                return asked if asked in self.life.start.agents else known[asked.lower()]
        return self.life.start.agent

    @property
    def carried(self) -> list[Run]:
        """The runs whose reports the baton holds or waits for."""
        return [run for _, run in self.legs if run.report or run.id not in self.life.dropped]

    @property
    def missing(self) -> list[Run]:
        return [run for run in self.carried if not run.report]

    @property
    def dou_index(self) -> int | None:
        for stage, run in reversed(self.legs):
            if not run.live and (stage.id == "dou" or (run.claim and run.claim.dou_index is not None)):
                return run.claim.open_findings if run.claim else None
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
        results = (run.result for stage, run in reversed(self.legs) if stage.phase == "write")
        return next(filter(None, results), self.life.start.start or self.life.start.base)

    @property
    def phase(self) -> Phase:
        if self.life.failed:
            return "failed"
        if self.life.interrupted:
            return "interrupted"
        if self.live:
            return "running"
        return "completed" if self.clean and not self.next_stage and not self.life.doubt else "waiting"

    @property
    def moves_on(self) -> bool:
        """Whether `--await` may launch the next stage without an operator."""
        if self.phase != "waiting" or self.life.contested or self.life.steered_to or not self.next_stage:
            return False
        return self.clean or self.falls_back

    def steers_to(self, run: Run) -> str | None:
        asked = (run.claim.next_stage or "").lower() if run.claim else ""
        return asked if asked in self.life.manifest.order else None

    def sends_back(self, stage: Stage, run: Run) -> str | None:
        """Where a stage steered, if that asks for earlier stages again or for more writing."""
        manifest, asked = self.life.manifest, self.steers_to(run)
        if asked is None:
            return None
        earlier = manifest.order.index(asked) <= manifest.order.index(stage.id)
        return asked if earlier or (stage.id in GATES and manifest.stage(asked).phase == "write") else None

    def is_current(self, stage: Stage, run: Run) -> bool:
        """Whether the leg made the work as it is now, or looked at that very commit."""
        return run is self.last_write if stage.phase == "write" else run.launch.base == self.work

    def again(self, stage: str) -> str:
        """The commands that run this stage next."""
        steer = "force-audit" if stage == "audit" and "force-audit" in self.life.manifest.controls else "fallback"
        return f"{self.life.command(steer)}{f' --stage {stage}' * (steer == 'fallback')} && {self.approve}"

    @property
    def approve(self) -> str:
        return self.life.command("approve") + " --force" * bool(self.missing)

    def check_steering(self, event: Steered) -> None:
        life, order = self.life, self.life.manifest.order
        if event.action == "approve":
            self.require_next()
            missing = [report_path(run) for run in self.missing if run.id not in (event.forced or ())]
            if missing:
                wait = f"wait with `{life.command('await')}`, or " if self.live else ""
                raise Refusal(
                    "reports_missing",
                    f"the baton lacks {', '.join(missing)}",
                    f"{wait}go on without with `{life.command('approve')} --force`",
                )
            self.require_idle()
        if event.action == "fallback" and self.stage and event.stage in order:
            allowed = order[: order.index(self.stage.id) + 1]
            if event.stage not in (*allowed, self.stage.fallback):
                raise Refusal(
                    "not_a_fallback",
                    f"'{event.stage}' comes after '{self.stage.id}', and fallback only goes back",
                    f"choose from {', '.join(allowed)}",
                )

    def check_launch(self, event: StageLaunched) -> None:
        self.require_idle()
        previous = self.life.moves[-1].event if self.life.moves else None
        earned = {
            "start": not self.life.stages,
            "await": self.moves_on,
            "approve": isinstance(previous, Steered) and previous.action == "approve",
        }
        if not earned[event.by] or event.stage != self.next_stage:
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
        """Only the last write of a completed lifecycle, once its audit and dou have looked at that write."""
        life, write = self.life, self.last_write
        if not write or write.id != run.id:
            raise Refusal(
                "not_last_write", f"of the runs of {life.id}, only the last write can be sealed", life.command("status")
            )
        if gaps := self.gaps():
            causes = "; ".join(gap.cause for gap in gaps)
            hint = gaps[0].remedy if self.phase == "completed" else life.command("status")
            raise Refusal(gaps[0].code, f"{life.id} cannot be sealed: {causes}", hint)

    def gaps(self) -> list[Gap]:
        gaps = [gap for gate in GATES if gate in self.life.manifest.order for gap in self._gate(gate)]
        if self.phase != "completed":
            state = self.life.doubt or self.phase
            gaps.append(Gap("not_completed", f"it is {state}, not completed", self.life.command("status")))
        return gaps

    def _gate(self, gate: str) -> Iterator[Gap]:
        """LaunchRequest alone would not do: a join of two clones can put an audit of one write after another write."""
        stage, run = self.life.manifest.stage(gate), None
        for each_stage, each in self.legs:
            if each is self.last_write:
                run = None
            elif each_stage is stage and self.is_current(stage, each):
                run = each
        code, again = f"{gate}_required", self.again(gate)
        if run is None:
            yield Gap(code, f"the {gate} stage has not run since the last write", again)
        elif not ended_cleanly(run):
            yield Gap(code, f"the {gate} stage {'is still running' if run.live else 'did not end cleanly'}", again)
        elif back := self.sends_back(stage, run):
            yield Gap(code, f"the {gate} stage steered back to {back}", again)
        elif gate == "dou":
            found, accepted = run.claim.open_findings if run.claim else None, len(self.accepted)
            if found is None:
                yield Gap("dou_unknown", "the dou stage gave no valid dou_index", again)
            elif found > accepted:
                yield Gap(
                    "dou_open",
                    f"dou_index is {found}, with {count(accepted, 'finding')} accepted since the last write",
                    f"fix what is open, or for each finding: {self.life.command('accept-dou')} --finding TEXT",
                )
