"""What the runtime can observe of a criterion at one commit."""

import posixpath
import re
import unicodedata
from functools import cached_property

from msgspec.structs import replace

from vibegit.git.objects import Item
from vibegit.model import rules
from vibegit.model.baton import Baton
from vibegit.model.commitment import Commitment
from vibegit.model.events import Observation, Outcome
from vibegit.model.names import CONFIG, inside_repository
from vibegit.model.plans import Criterion
from vibegit.model.proof import REMARKS
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.model.text import abbreviate, clip
from vibegit.operations.commitments.runs import batons
from vibegit.operations.proof import evidence, tripwire
from vibegit.operations.proof.baselines import Baselines
from vibegit.operations.proof.cell import Outcome as Verified
from vibegit.operations.proof.cell import Verifier
from vibegit.operations.proof.cells import NOT_FOUND, Decided
from vibegit.operations.proof.matrix import Matrix, no_tests_ran
from vibegit.operations.proof.split import Split
from vibegit.operations.proof.workshop import Workshop

Seen = tuple[Outcome, str]
_MOST_LINKS = 40
_NOT_THERE = re.compile(r"(?im)^.*(?:no (?:such file|module named|rule to)|not found|can(?:no|')t (?:open|find)).*")
_ABOUT_THE_CONTROL = ("no_change", "no_test_evidence", "control_survived")


def _as_it_reads(text: str) -> str:
    """Without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\xa0", " ")


def _asks_for_a_new_file(outcome: Verified, split: Split) -> bool:
    """An exit code cannot tell a test that is not there yet from one that fails. The command or its complaint can."""
    said = "\n".join((outcome.terms.verify or "", *_NOT_THERE.findall(outcome.output)))
    stems = (posixpath.splitext(posixpath.basename(path))[0] for path, before, _ in split.verifier if not before)
    return any(re.search(rf"\b{re.escape(stem)}\b", said) for stem in stems)


class Observer:
    def __init__(self, shop: Workshop, commitment: Commitment, commit: str) -> None:
        self._shop, self._space, self._commitment, self._commit = shop, shop.space, commitment, commit

    def observe(self, criterion: Criterion) -> Observation:
        self._space.console.progress(f"evaluating {criterion.id}")
        checks = {"shell": self._shell, "run": self._run, "lifecycle": self._lifecycle}
        outcome, detail = checks.get(criterion.kind, self._file)(criterion)
        return Observation(criterion.id, outcome, clip(detail, 3000))

    @cached_property
    def _tree(self) -> str:
        return self._shop.tree(self._commit)

    def _file(self, criterion: Criterion) -> Seen:
        path, item = criterion.subject, self._followed(criterion.subject)
        if not item:
            return "failed", f"{path} does not exist"
        if criterion.text is None:
            return "passed", ""
        content = self._shop.objects.read(item.id).decode("utf-8", "replace") if item.is_file else ""
        found = _as_it_reads(criterion.text) in _as_it_reads(content)
        return ("passed", "") if found else ("failed", f"{path} lacks '{criterion.text}'")

    def _followed(self, path: str) -> Item | None:
        """What a checkout would find there. A link that leads nowhere, or out of the repository, finds nothing."""
        objects = self._shop.objects
        for _ in range(_MOST_LINKS):
            parts = path.split("/")
            for depth in range(1, len(parts) + 1):
                item = objects.item(self._tree, "/".join(parts[:depth]))
                if not item or item.is_link:
                    break
            if not item or not item.is_link:
                return item
            target = objects.read(item.id).decode(errors="replace")
            try:
                path = inside_repository(posixpath.join(*parts[: depth - 1], target, *parts[depth:]))
            except ValueError:
                break
        return None

    def _shell(self, criterion: Criterion) -> Seen:
        """The verifier files that existed at opening are restored, and new ones must be shown able to fail."""
        shop, state = self._shop, self._commitment
        if not shop.objects.has(state.base):
            return "unknown", f"this clone lacks {state.base[:12]}, the commit at which the commitment was opened"
        terms, opening = replace(state.terms, verify=criterion.subject), shop.tree(state.base)
        given = Split(shop.objects, opening, self._tree, terms)
        restored = {path: given.as_it_was(path) for path, before, _ in given.verifier if before or path == CONFIG}
        split = Split(shop.objects, opening, shop.objects.edit(given.result, restored), terms)
        verifier = Verifier(shop, terms, state.base, self._space.config.permissions)
        matrix = Matrix(
            verifier, split, Baselines(self._space.repository.local / "baselines", recall=False, keep=False)
        )
        try:
            outcome, detail = self._judge(matrix, split)
        except Decided as decided:
            outcome = "unknown" if decided.finding.code == "could_not_verify" else "failed"
            detail = decided.finding.message
        if outcome != "passed" and (undone := restored.keys() - {CONFIG}):
            detail = (
                f"{clip(detail, 2000)}\nput back as they were at opening, being verifier files: {abbreviate(undone)}"
            )
        return outcome, detail

    @staticmethod
    def _judge(matrix: Matrix, split: Split) -> Seen:
        result = matrix.cells.whole("proof", split.result)
        if result.exit_code in NOT_FOUND:
            return "unknown", f"a command was not found{evidence.output(result)}"
        if result.fails:
            return "failed", evidence.how_it_failed(result) + evidence.failures(result)
        matrix.result_passes()
        product = split.objects.edit(split.base, {path: after for path, _, after in split.product})
        without = matrix.cells.whole("without", product if split.verifier else split.result)
        if without.named("failed") & without.red:
            return (
                "failed",
                f"tests that were there at opening pass only with new verifier files{evidence.failures(without)}",
            )
        needs_new_files = not without.ok or bool(no_tests_ran(without))
        excused = REMARKS | set(() if needs_new_files else _ABOUT_THE_CONTROL)
        if needs_new_files and without.results is None and _asks_for_a_new_file(without, split):
            excused |= set() if tripwire.suspicions(split, exit_code_only=result.results is None) else {"tests_changed"}
        for finding in matrix.verdict().proof.findings:
            if finding.code not in excused:
                raise Decided(finding.code, finding.message)
        return "passed", ""

    def _within(self, run: Run) -> bool:
        """Whether the commit holds that run's work, with no part of it reverted."""
        shop = self._shop
        landed = any(each and shop.objects.contains(self._commit, each) for each in (run.result, run.delivered))
        if not (landed and run.result and shop.objects.has(run.result)):
            return landed
        split = Split(shop.objects, shop.tree(run.launch.base), shop.tree(run.result), run.terms)
        undone, _ = shop.objects.merge_effect(split.base, self._tree, split.result)
        return not any(map(split.is_product, undone))

    def _run(self, criterion: Criterion) -> Seen:
        wanted = {"finalized": (), "delivered": ("delivered", "sealed"), "sealed": ("sealed",)}[criterion.subject]
        episodes = (rules.find(self._space.ledger.state, Run, each.run) for each in self._commitment.episodes)
        writes = (baton.last_write for baton in batons(self._space.ledger, self._commitment))
        for run in filter(None, (*episodes, *writes)):
            if settle(run).bucket == "f" and (not wanted or run.delivery in wanted) and self._within(run):
                return "passed", run.id
        return "failed", f"no episode whose work is in this commit is {criterion.subject}"

    def _lifecycle(self, criterion: Criterion) -> Seen:
        detail = f"no '{criterion.subject}' lifecycle has been started with --commitment"
        for baton in batons(self._space.ledger, self._commitment):
            life = baton.life
            if criterion.subject.lower() in (life.manifest.name.lower(), life.start.command):
                if not (lack := self._lack(baton)):
                    return "passed", life.id
                detail = f"{life.id}: {lack}"
        return "failed", detail

    def _lack(self, baton: Baton) -> str | None:
        """Steering past the audit gains nothing here either. A lifecycle that only reads speaks for what it read."""
        write, objects = baton.last_write, self._shop.objects
        if gaps := [gap.cause for gap in baton.gaps() if gap.code != "dou_unknown"]:
            return "; ".join(gaps)
        if write is None and (baton.dou_index or 0) > len(baton.accepted):
            return f"its dou_index is {baton.dou_index}"
        if write is None:
            same = objects.has(baton.work) and objects.commit(baton.work).tree == self._tree
            return None if same else f"it looked at {baton.work[:12]}, not at this commit"
        if settle(write).bucket != "f":
            return f"its last write, {write.id}, is not f"
        return None if self._within(write) else "this commit does not hold its work"
