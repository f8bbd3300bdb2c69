"""Takes a task's prompt and reports out of events that have never left this clone. It is the ledger's one rewrite."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from vibegit.ledger import notes
from vibegit.ledger.masking import masked
from vibegit.ledger.rewrite import Rewriter, as_it_was
from vibegit.ledger.writer import Draft
from vibegit.model import events as ev
from vibegit.model import redaction, rules
from vibegit.model.commitment import Commitment
from vibegit.model.entry import Entry
from vibegit.model.errors import Refusal
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.names import kind_of
from vibegit.model.run import Run
from vibegit.model.secrets import Secrets
from vibegit.model.texts import with_texts_changed
from vibegit.operations.runs import control
from vibegit.operations.sync import redacted_results, unshared
from vibegit.operations.sync.sync import exclusively, partners
from vibegit.operations.workspace import Workspace


@dataclass
class Redaction:
    """The runs and lifecycles that lost their text, and where some of it remains."""

    run_id: str
    redacted: list[str] = field(default_factory=list)
    commitments: list[str] = field(default_factory=list)  # whose objective was the prompt
    in_commits: list[str] = field(default_factory=list)  # of the user's own branches
    published: list[str] = field(default_factory=list)  # runs and lifecycles of the same task


def redact(space: Workspace, fragment: str) -> Redaction:
    """Redacts a run or a lifecycle, with all that repeat its prompt."""
    space.require_operator()
    stream = space.ledger.resolve(fragment, ["run", "lifecycle"])
    if rules.find(space.ledger.state, Run, stream):
        control.recovered(space, stream)
    with exclusively(space.repository):
        redacted_results.settle_refs(space)
        elsewhere = unshared.ask_remotes(space, partners(space.repository))
        space.ledger.refresh()
        try:
            return _Redactor(space, stream, unshared.entries(space, elsewhere)).run()
        finally:
            space.ledger.refresh()
            redacted_results.settle_refs(space)


class _Redactor:
    """Redacts one task: a run or a lifecycle, and the unshared ones that repeat its text."""

    def __init__(self, space: Workspace, stream: str, commits: dict[str, Entry | None]) -> None:
        """`commits` are those that no remote has, parents first."""
        self._space = space
        self._ledger = space.ledger
        self._commits = commits
        self._entries = [entry for entry in commits.values() if entry]
        opened = (entry.stream for entry in self._entries if isinstance(entry.event, ev.Launched | ev.Started))
        states = (self._ledger.state(each) for each in dict.fromkeys(opened))
        self._unshared = {state.id: state for state in states if isinstance(state, Run | Lifecycle)}
        self._runs = [state for state in self._unshared.values() if isinstance(state, Run)]
        if stream not in self._unshared:
            raise Refusal(
                "already_shared",
                f"{stream} has reached a remote, or may have, and what has left this clone cannot be taken back",
                "if it holds a secret, revoke that",
            )
        task = redaction.sharing_a_task(self._unshared[stream], self._unshared.values())
        self._task = {state.id: state for state in task}
        self._links = {link for state in task for link in redaction.links_of(state)}
        self._redacted = {state.id: state for state in task if isinstance(state, Run) and not state.redacted}
        self._done = Redaction(run_id=stream)

    def run(self) -> Redaction:
        space, done = self._space, self._done
        for run in self._redacted.values():
            run.require_settled()
        if self._redacted:
            self._rewrite()
            done.redacted = sorted(self._task)
        runs = [state for state in self._task.values() if isinstance(state, Run)]
        done.in_commits = sorted({commit for run in runs for commit in redacted_results.users_copies(space, run)})
        linked = (self._ledger.state(link) for link in sorted(self._links - self._task.keys()))
        done.published = [state.id for state in linked if isinstance(state, Run | Lifecycle)]
        return done

    def _rewrite(self) -> None:
        space, ledger = self._space, self._ledger
        successors = redacted_results.rewrite(space, self._runs, self._redacted)
        for run in self._runs:
            if run.launch.base in successors or run.launch.start in successors:
                run.require_settled()
        verdicts = {entry.stream: redaction.verdict(entry.stream, ledger.state) for entry in self._entries}

        def before_moving(state_of: rules.StateOf) -> None:
            for stream, verdict in verdicts.items():
                if redaction.verdict(stream, state_of) != verdict:
                    cause = f"taking the text out would change the verdict of {stream}, so nothing changed"
                    raise Refusal("not_redactable", cause, "revoke the secret, or keep this clone from syncing")
            redacted_results.lift_refs(space, self._runs, successors)

        changes = self._changes(successors)
        marks = [Draft(run_id, ev.Redacted()) for run_id in self._redacted]
        rewriter = Rewriter(ledger.from_scratch(), space.runner, space.secrets, warn=lambda text: None)
        rewriter.rewrite(self._commits, changes, marks, before_moving)
        ledger.refresh()
        notes.update(ledger, {run.id for run in self._runs if run.result in successors})

    def _changes(self, successors: Mapping[str, str]) -> dict[str, Draft]:
        """The new draft of each event that loses text or names a rewritten result, by its commit."""
        may_quote = {*self._task, *(link for link in self._links if kind_of(link) == "commitment")}
        quotations = Secrets.of_texts(self._removed_texts())
        changes = {}
        for entry in self._entries:
            before = as_it_was(entry, self._space.objects.read)
            draft = self._without_text(before)
            event = with_texts_changed(draft.event, lambda text: successors.get(text, text))
            if _subject(before) in may_quote:
                event = masked(event, quotations)
            if isinstance(event, ev.Opened) and isinstance(entry.event, ev.Opened) and event.spec != entry.event.spec:
                self._done.commitments.append(entry.stream)
            if (draft := draft._replace(event=event)) != before:
                changes[entry.commit] = draft
        return changes

    def _without_text(self, draft: Draft) -> Draft:
        if (state := self._task.get(_subject(draft))) is None:
            return draft
        files = {}
        for name, data in draft.files.items():
            if name.startswith("prompt"):
                files["prompt.md"] = redaction.PROMPT
            elif name.startswith("report") and isinstance(state, Run):
                files["report.md"] = redaction.report(state)
            else:
                files[name] = data
        return draft._replace(event=redaction.without_text(draft.event, self._names(state)), files=files)

    def _removed_texts(self) -> Iterator[str]:
        """What other events may quote, such as an objective or an accepted finding."""
        commitments = filter(None, (rules.find(self._ledger.state, Commitment, link) for link in self._links))
        objectives = [commitment.spec.objective.strip() for commitment in commitments]
        for state in self._task.values():
            if state.prompt:
                prompt = self._space.objects.read(state.prompt.blob).decode(errors="replace")
                first_paragraph = prompt.partition("\n\n")[0]
                yield from (prompt, first_paragraph)
                yield from (objective for objective in objectives if prompt.startswith(objective))
            if isinstance(state, Run) and state.claim:
                yield from redaction.free_text(state.claim, self._names(state))

    def _names(self, state: Run | Lifecycle) -> list[str]:
        """The stages and agents to which a run's report may steer."""
        if not isinstance(state, Run):
            return []
        life = rules.find(self._ledger.state, Lifecycle, state.launch.lifecycle or "")
        if life is None:
            return []
        own_agents = [stage.agent for stage in life.manifest.stages if stage.agent]
        return [life.start.agent, *life.start.agents, *life.manifest.order, *own_agents]


def _subject(draft: Draft) -> str:
    """The stream whose text an event holds. An episode's end repeats its run's, and the two must stay alike."""
    return draft.event.run if isinstance(draft.event, ev.EpisodeEnded) else draft.stream
