"""Whether what this runner records on a stream would count. An agent is not started, nor a tick repeated, in vain."""

from vibegit.model.errors import Refusal
from vibegit.model.state import State
from vibegit.operations.workspace import Workspace


def has_a_say(space: Workspace, state: State) -> bool:
    """An enrolled runner has one on trusted streams, and any runner on an untrusted stream that it opened."""
    if state.untrusted:
        return state.origin.signer == space.runner.id
    return space.runner.id in space.ledger.trust().active("runner")


def require_a_say(space: Workspace, state: State) -> None:
    space.require_operator()
    space.require_trusted(state.id, state.origin.signer, state.untrusted)
    if not has_a_say(space, state):
        raise Refusal(
            "untrusted_signer",
            f"your runner key is not enrolled, so work on {state.id} would count for nothing",
            "send the output of `git vibe trust key` to someone with a ship key",
        )
