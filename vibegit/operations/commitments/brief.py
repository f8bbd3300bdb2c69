"""Writes what workers are told of a commitment."""

from collections.abc import Iterable, Iterator
from textwrap import indent

from vibegit.model.commitment import Commitment, Episode, Evidence
from vibegit.model.plans import Criterion

_HOW_IT_IS_EVALUATED = (
    "The runtime evaluates the criteria in a clean checkout. Test files that existed when the commitment was opened "
    "are restored first, so put new tests in new files; they count only if they fail on the code as it was then. "
    "If an old expectation has to change, change it and say why in your report; it counts once a person accepts it."
)
_MOST_EPISODES = 50
_WORDINGS = {
    "shell": "`{subject}` exits 0",
    "file_exists": "{subject} exists",
    "file_contains": "{subject} contains '{text}'",
    "run": "an episode is {subject}",
    "lifecycle": "the {subject} lifecycle completes",
    "receipt": "{subject} (a person vouches for this)",
    "judgement": "{subject} (a person judges this)",
}


def wording(criterion: Criterion) -> str:
    return _WORDINGS[criterion.kind].format(subject=criterion.subject, text=criterion.text)


def for_an_episode(state: Commitment, commit: str, findings: str) -> str:
    """The next episode's brief. `findings` are what the proof of the last one found, if that was not f."""
    opening = (
        f"You are episode {len(state.episodes) + 1} of at most {state.spec.budget_episodes} towards this objective:"
    )
    closing = (
        "Make as many criteria pass as you can. If no further one does, add `learned: <what the next episode should "
        "know>` to your report's frontmatter. If you need something from a person, set `status: blocked` and ask for "
        "it in `learned`."
    )
    sent_back = [f"### What the last episode's proof found\n\n{findings}"] if findings else []
    return "\n\n".join((*_paragraphs(state, commit, opening), *sent_back, closing))


def for_a_lifecycle(state: Commitment, commit: str) -> str:
    return "\n\n".join(_paragraphs(state, commit, "This work serves a commitment with this objective:"))


def _paragraphs(state: Commitment, commit: str, opening: str) -> Iterator[str]:
    found = state.at(commit)
    passing = []
    lacking = []
    for criterion in state.spec.criteria:
        evidence = found.get(criterion.id)
        if evidence and evidence.strength:
            passing.append(_criterion(criterion, failure=None))
        else:
            lacking.append(_criterion(criterion, failure=evidence))
    yield f"## The commitment\n\n{opening} {state.spec.objective}"
    yield from _section("Criteria that do not pass yet", lacking)
    yield from _section("Criteria that must go on passing", passing)
    yield from _section("The latest episodes, oldest first", map(_episode, state.episodes[-_MOST_EPISODES:]))
    yield from _section("What the operator said", state.notes)
    yield _HOW_IT_IS_EVALUATED


def _criterion(criterion: Criterion, failure: Evidence | None) -> str:
    name = criterion.id if criterion.required else f"{criterion.id} (optional)"
    text = f"{name}: {wording(criterion)}"
    if failure:
        text += f"\n{failure.outcome}: {failure.detail}"
    return text


def _episode(episode: Episode) -> str:
    text = f"{episode.run}: {episode.advancement or 'running'}: {episode.reason}"
    if episode.learned not in (None, episode.reason):
        text += f"\nlearned: {episode.learned}"
    return text


def _section(title: str, items: Iterable[str]) -> Iterator[str]:
    if listed := "\n".join("- " + indent(item, "  ").lstrip() for item in items):
        yield f"### {title}\n\n{listed}"
