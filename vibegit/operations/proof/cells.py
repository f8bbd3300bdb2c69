"""The cells of one proof. No tree is run twice, and a cell that cannot be read ends the proof."""

from concurrent.futures import ThreadPoolExecutor

from vibegit.model.proof import Finding
from vibegit.operations.proof import evidence
from vibegit.operations.proof.cell import Limit, Outcome, Verifier

NOT_FOUND = (126, 127)
GRACE = 10  # seconds


class Decided(Exception):
    """This finding alone settles the proof."""

    def __init__(self, code: str, message: str, options: str = "") -> None:
        self.finding = Finding(code, message, options)


class Cells:
    def __init__(self, verifier: Verifier) -> None:
        self.verifier = verifier
        self.named: dict[str, Outcome] = {}
        self.by_tree: dict[str, Outcome] = {}

    def at_once(self, trees: dict[str, str]) -> None:
        """Runs cells side by side."""
        names = {tree: name for name, tree in reversed(trees.items()) if tree not in self.by_tree}
        commits = {tree: self.verifier.commit(tree) for tree in names}

        def run(tree: str, name: str) -> None:
            limit = (lambda: self._patience(trees["proof"])) if name == "control" else None
            self.by_tree[tree] = self.verifier.run(name, tree, commits[tree], limit)

        with ThreadPoolExecutor() as pool:
            list(pool.map(run, names, names.values()))

    def run(self, name: str, tree: str, limit: Limit | None = None, first: str | None = None) -> Outcome:
        outcome = None if first else self.by_tree.get(tree)
        if outcome is None:
            outcome = self.verifier.run(name, tree, self.verifier.commit(tree), limit, first)
            self.by_tree |= {} if first else {tree: outcome}
        self.named[name] = outcome
        return outcome

    def whole(self, name: str, tree: str) -> Outcome:
        """A cell that must run to its end."""
        outcome = self.readable(name, self.run(name, tree))
        if outcome.killed:
            raise self.cannot_verify(f"in the {name} cell, the verifier {outcome.killed}", outcome)
        return outcome

    def falsehood(self, name: str, tree: str, first: str | None = None) -> Outcome:
        """A cell that should fail."""
        return self.run(name, tree, lambda: self._patience(self.named["proof"].tree), first)

    def _patience(self, result: str) -> float:
        """The fix for a hang hangs in its control, so that gets a few times what the proof cell took."""
        proof = self.by_tree.get(result)
        return 5 * proof.seconds + GRACE if proof else self.verifier.terms.timeout

    def readable(self, name: str, outcome: Outcome) -> Outcome:
        if outcome.trouble:
            raise self.cannot_verify(f"in the {name} cell, {outcome.trouble}", outcome, suspect=not outcome.prepared)
        return outcome

    def cannot_verify(self, cause: str, outcome: Outcome, *, suspect: bool = False) -> Decided:
        """`suspect`: the cause may be a file that git does not track."""
        lacking = evidence.lacking(self.verifier.shop.space.repository, outcome) if suspect else evidence.Lacking()
        shown = (
            ""
            if any(outcome is self.named.get(name) for name in ("holdout", "holdout-original"))
            else evidence.failures(outcome)
        )
        return Decided("could_not_verify", cause + shown + lacking.text, lacking.options)
