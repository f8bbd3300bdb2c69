"""What `redact` takes out of a run's events, and what must stay as it was."""

import json
from collections.abc import Collection, Hashable, Iterable, Iterator

from msgspec.structs import replace

from vibegit.model import events as ev
from vibegit.model import rules
from vibegit.model.claim import Claim, meaning_of
from vibegit.model.commitment import Commitment
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.run import Run
from vibegit.model.settlement import settle

REDACTED = "<redacted>"
PROMPT = f"{REDACTED}\n".encode()


def sharing_a_task(first: Run | Lifecycle, candidates: Iterable[Run | Lifecycle]) -> list[Run | Lifecycle]:
    """The first, and those of the candidates that repeat its prompt or a part of it."""
    found, links = {first.id: first}, links_of(first)
    others = list(candidates)
    while more := [each for each in others if each.id not in found and not links.isdisjoint(links_of(each))]:
        found |= {each.id: each for each in more}
        links = links.union(*map(links_of, more))
    return list(found.values())


def links_of(state: Run | Lifecycle) -> set[str]:
    """Its id, its prompt's blob, and the ids of the streams from which it was given a prompt or reports."""
    links: list[str | None] = [state.id]
    if state.prompt and not (isinstance(state, Run) and state.redacted):
        links.append(state.prompt.blob)
    if isinstance(state, Run):
        launch = state.launch
        links += [launch.lifecycle, launch.commitment, launch.race, launch.parent if launch.attempt > 1 else None]
    else:
        links.append(state.start.commitment)
    return set(filter(None, links))


def without_text(event: ev.Event, names: Collection[str]) -> ev.Event:
    """The event without what came from a prompt or a worker. `names` are the stages and agents of its lifecycle."""
    match event:
        case ev.Launched() | ev.Started():
            return replace(event, title=event.title and REDACTED)
        case ev.Ended():
            return replace(
                event,
                claim=event.claim and _claim_without_text(event.claim, names),
                report_error=event.report_error and replace(event.report_error, message=REDACTED),
                agent_error=event.agent_error and REDACTED,
                detail=event.detail and REDACTED,
            )
        case ev.FindingAccepted() if event.report:  # it is known by its number
            return replace(event, finding=REDACTED)
        case ev.EpisodeEnded():
            return replace(event, learned=event.learned and REDACTED)
    return event


def _claim_without_text(claim: Claim, names: Collection[str]) -> Claim:
    """Keeps the words and numbers that rules go by, and how many items a list has."""
    changes: dict[str, str | tuple[str, ...]] = {}
    for field in claim.__struct_fields__:
        value = getattr(claim, field)
        if isinstance(value, tuple):
            changes[field] = tuple(REDACTED for _ in value)
        elif value and not _is_read_by_rules(field, value, names):
            changes[field] = REDACTED
    return replace(claim, **changes)


def _is_read_by_rules(field: str, value: str, names: Collection[str]) -> bool:
    if field in ("status", "claim_status"):
        return meaning_of(value) != "unrecognized"
    if field in ("next_stage", "next_agent"):
        return value.lower() in map(str.lower, names)
    return field == "dou_index" and value.isdigit() and len(value) < 10


def free_text(claim: Claim, names: Collection[str]) -> Iterator[str]:
    """The texts that are taken out of a claim."""
    for field in claim.__struct_fields__:
        value = getattr(claim, field)
        if isinstance(value, tuple):
            yield from value
        elif value and not _is_read_by_rules(field, value, names):
            yield value


def report(run: Run) -> bytes:
    """A report that keeps to the contract, and says no more than how the run claimed to end."""
    status = run.claim.meaning if run.claim else "unrecognized"
    keys = {"run_id": run.id, "agent": run.launch.agent, "skill": run.launch.skill, "status": status}
    frontmatter = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
    return f"---\n{frontmatter}---\n\n{REDACTED}\n".encode()


def commit_message(run_id: str) -> bytes:
    return f"Redacted work of {run_id}\n\nRun: {run_id}\n".encode()


def verdict(stream: str, state_of: rules.StateOf) -> Hashable:
    """All of a stream's state that `redact` must not change."""
    match state := state_of(stream):
        case Run():
            return settle(state), state.status, state.delivery
        case Lifecycle():
            baton = rules.baton_of(state, state_of)
            return baton.phase, baton.next_stage, state.doubt
        case Commitment():
            return state.verdict, state.is_stalled, state.doubt
    return None
