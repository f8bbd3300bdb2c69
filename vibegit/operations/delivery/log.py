"""Answers for a range of commits: which run's work each one is. Content decides, and a trailer alone earns nothing."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property

from vibegit.model.errors import Refusal
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.model.text import headline
from vibegit.operations import fingerprints
from vibegit.operations.fingerprints import Work
from vibegit.operations.runs.view import View
from vibegit.operations.workspace import Workspace
lazy from vibegit.operations.delivery.likeness import Likeness
lazy from vibegit.operations.proving.reading import reading_engine

_MOST_COMMITS = 100_000
_BEST_LAST = ("invalidated", "unverified", "delivered", "sealed")


def commits(space: Workspace, revisions: str | None, required: str | None) -> tuple[str, list[View]]:
    """The range, which by default starts at the latest tag, and a view of each commit along its first parents."""
    git = space.repository.git
    space.ledger.require()
    revisions = revisions or _since_the_last_tag(space)
    if git.maybe("rev-list", "--max-count=0", "--end-of-options", revisions, "--") is None:
        raise Refusal("unknown_revision", f"'{revisions}' is no range of commits", "write it like v1.2..main")
    options = ("--first-parent", f"--max-count={_MOST_COMMITS + 1}", "--end-of-options", revisions, "--")
    if int(git.text("rev-list", "--count", *options)) > _MOST_COMMITS:
        raise Refusal("range_too_long", f"{revisions} has over {_MOST_COMMITS:,} commits", "name a later start")
    works = fingerprints.work_in(git, *options)
    with ExitStack() as stack:
        found = _Matcher(space, works, stack).match()
    return revisions, [_view(work, found.get(work.commit, []), required) for work in works]


def _since_the_last_tag(space: Workspace) -> str:
    space.repository.commit("HEAD")
    tag = space.repository.git.maybe("describe", "--tags", "--abbrev=0", "--first-parent", "--exclude=seal/*", "HEAD^")
    return f"{tag}..HEAD" if tag else "HEAD"


class _Matcher:
    def __init__(self, space: Workspace, works: list[Work], stack: ExitStack) -> None:
        self._space, self._stack = space, stack
        self._works = [work for work in works if work.files]
        self._leads = fingerprints.Leads(space.ledger, works)
        self._found: dict[str, list[Run]] = {}
        self._all = works

    def match(self) -> dict[str, list[Run]]:
        """The runs whose work each commit is. A proven run is preferred to one that made the same change."""
        best_first = {work.commit: _best_first(self._leads.to_whole(work), work) for work in self._all}
        for work in self._all:
            self._match_a_result(work, best_first[work.commit])
        for position, work in enumerate(self._works):
            if work.commit in self._found:
                continue
            leads = best_first[work.commit]
            for accepts in (is_proven, lambda run: not is_proven(run)):
                if self._match_exactly(position, filter(accepts, leads)):
                    break
                nearly = _best_first(filter(accepts, (*leads, *self._leads.to_parts(work))), work)
                if nearly and (runs := self._likeness.runs_of(work, nearly)):
                    self._found[work.commit] = runs
                    break
        return self._found

    def _match_a_result(self, work: Work, leads: list[Run]) -> None:
        """Matches all the commits of a proven result that the branch was fast-forwarded to."""
        for run in leads:
            if run.result == work.commit and is_proven(run) and work.commit not in self._found:
                self._found |= {commit: [run] for commit in self._commits_of(run, work)}

    def _commits_of(self, run: Run, result: Work) -> list[str]:
        if result.parents == [run.launch.base]:
            return [result.commit]
        return (self._space.repository.git.maybe("rev-list", f"{run.launch.base}..{result.commit}") or "").split()

    def _match_exactly(self, position: int, runs: Iterable[Run]) -> bool:
        """Looks for a run whose change this commit is, alone or as the last of the run's whole series."""
        for run in runs:
            prints = run.end.fingerprints if run.end else None
            for digests in ([prints.whole], list(reversed(prints.commits))) if prints else ():
                series = self._works[position : position + len(digests)]
                if digests and [work.digest for work in series] == digests:
                    self._found |= {work.commit: [run] for work in series}
                    return True
        return False

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness(self._stack.enter_context(reading_engine(self._space)))


def is_proven(run: Run) -> bool:
    return settle(run).bucket == "f" and not run.discarded


def _best_first(runs: Iterable[Run], work: Work) -> list[Run]:
    def merit(run: Run) -> tuple[bool, int, int]:
        return run.id in work.named, _BEST_LAST.index(run.delivery), run.origin.rank

    return sorted({run.id: run for run in runs}.values(), key=merit, reverse=True)


def _view(work: Work, runs: list[Run], required: str | None) -> View:
    """A commit of several runs is shown by the one that has come least far. One that changes nothing is no gap."""
    view = {"commit": work.commit, "subject": headline(work.message, 200), "runs": [run.id for run in runs]}
    if not runs:
        nothing = dict.fromkeys(("run_id", "agent", "kind", "bucket", "delivery"))
        return view | nothing | {"title": view["subject"], "waived": [], "discarded": False, "gap": bool(work.files)}
    run = min(runs, key=lambda run: _BEST_LAST.index(run.delivery))
    return view | {
        "run_id": run.id,
        "agent": run.launch.agent,
        "title": run.title,
        "kind": run.terms.expect,
        "bucket": settle(run).bucket,
        "delivery": run.delivery,
        "waived": sorted({code for each in runs for code in each.terms.waived}),
        "discarded": run.discarded,
        "gap": not is_proven(run) or (required == "sealed" and run.delivery != "sealed"),
    }
