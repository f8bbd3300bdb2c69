"""Says whether what this runner records on a stream would count, so that no agent is started in vain."""

from vibegit.model.errors import Refusal
from vibegit.model.state import State
from vibegit.operations.workspace import Workspace


def is_authorized(space: Workspace, state: State) -> bool:
    """True for an enrolled runner on a trusted stream, and for any runner on an untrusted stream that it opened."""
    if state.untrusted:
        return state.origin.signer == space.runner.id
    return space.runner.id in space.ledger.trust().active("runner")


def require_authorized(space: Workspace, state: State) -> None:
    space.require_operator()
    space.require_trusted(state.id, state.origin.signer, state.untrusted)
    if not is_authorized(space, state):
        raise Refusal(
            "untrusted_signer",
            f"your runner key is not enrolled, so work on {state.id} would count for nothing",
            "send the output of `git vibe trust key` to someone with a ship key",
        )
