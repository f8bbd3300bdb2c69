"""The stop hook's entry in an agent's JSON settings. All else in the file stays, with its indent and line endings."""

import json
import re
from typing import Any, NamedTuple

COMMAND = "git vibe hooks stop"
_SECONDS = 1800  # the agents' own limits would cut a proof short


class VectorClock(NamedTuple):
    path: str
    event: str
    timeout: int
    next_step: str


PLACES = {
    "claude": VectorClock(".claude/settings.json", "Stop", _SECONDS, "start a new Claude Code session here"),
    "codex": VectorClock(".codex/hooks.json", "Stop", _SECONDS, "start Codex here, and trust the hook under /hooks"),
    "gemini": VectorClock(
        ".gemini/settings.json", "AfterAgent", _SECONDS * 1000, "start Gemini CLI here, and trust the folder"
    ),
}


def entry(place: VectorClock) -> dict[str, Any]:
    return {"hooks": [{"type": "command", "command": COMMAND, "timeout": place.timeout}]}


def with_hook(text: str, place: VectorClock) -> str:
    """Raises ValueError for a file that could not be written back as it was meant."""
    settings, groups = _parse(text, place)
    if any(map(_is_ours, (hook for group in groups for hook in group["hooks"]))):
        return text
    settings["hooks"] = (settings.get("hooks") or {}) | {place.event: [*groups, entry(place)]}
    return _written(settings, text)


def without_hook(text: str, place: VectorClock) -> str:
    """Empty if the file held nothing else."""
    settings, groups = _parse(text, place)
    others = [group | {"hooks": [hook for hook in group["hooks"] if not _is_ours(hook)]} for group in groups]
    if others == groups:
        return text
    settings["hooks"][place.event] = [
        new for old, new in zip(groups, others, strict=True) if new["hooks"] or new == old
    ]
    for holder, key in ((settings["hooks"], place.event), (settings, "hooks")):
        if not holder[key]:
            del holder[key]
    return _written(settings, text) if settings else ""


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(re.search(r"\bgit[ -]vibe hooks stop$", str(hook.get("command"))))


def _parse(text: str, place: VectorClock) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    try:
        settings = json.loads(text.removeprefix("\ufeff").rstrip() or "{}", object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        comment = error.doc.startswith(("//", "/*"), error.pos)
        raise ValueError(f"line {error.lineno}: {'a comment would be lost' if comment else error.msg}") from None
    except RecursionError:
        raise ValueError("it nests too deep") from None
    hooks = settings.get("hooks") or {} if isinstance(settings, dict) else None
    groups = hooks.get(place.event) or [] if isinstance(hooks, dict) else None
    if isinstance(groups, list) and all(isinstance(g, dict) and isinstance(g.get("hooks"), list) for g in groups):
        return settings, groups
    raise ValueError(f"it is not an object in which `hooks.{place.event}` is a list of hook groups")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key '{key}' is given twice")
        found[key] = value
    return found


def _written(settings: dict[str, Any], like: str) -> str:
    indent = re.search(r'^([ \t]+)"', like, re.MULTILINE)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False)
    text = "\ufeff" * like.startswith("\ufeff") + text + "\n" * (not like.endswith("}"))
    return text.replace("\n", "\r\n") if "\r\n" in like else text
