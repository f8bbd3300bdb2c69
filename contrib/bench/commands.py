"""Times every command, as text and as JSON, on a small ledger and a large one.

    python contrib/bench/commands.py DIR

It uses the ledgers of `speed.py`. It exits 1 if a command grows with the ledger and its job does not.
"""

import re
import shlex
import sys
from collections.abc import Callable, Iterator
from functools import partial

from bed import SMALL, Bed, Clone, Cost, print_heading, print_row, run_ids, vibe
from support import VOCABULARY

MOST = 1.3
# Their job is the whole ledger. The benchmark runs them once.
WHOLE = (
    "settlements list",
    "board -o ../board.html",
    "verify",
    "ship seal {delivered}",
    "deliver --all",
    "redact {failed}",
)
FLAT = (
    "demo",
    "help run",
    "completion bash",
    "settlements summary",
    "settlements list --limit 50 --bucket x --agent aider --skill fix",
    "settlements list --limit 50 --agent nobody",
    "settlements list --limit 50 --open",
    "settlements list --limit 50 --finding tests_changed",
    "settlements list --limit 50 --since 7d",
    "settlements inspect {suffix}",
    "settlements revalidatable",
    "run -p Work --agent idle",
    "run -p Work --agent idle --agent idle",
    "status",
    "diff {run}",
    "diff {run} --stat",
    "retry {failed}",
    "land {run} --push",
    "discard {failed} --reason Unwanted",
    "record {proposal} --verify true",
    "log --require proven",
    "await --all",
    "stop --all",
    "await {run}",
    "logs {run}",
    "stop {run}",
    "prove {run}",
    "review {failed} --note Seen",
    "deliver {delivered}",
    "check",
    "lint ../report.md",
    "init",
    "doctor",
    "gc",
    "sync",
    "hooks uninstall",
    "hooks install",
    "hooks stop",
    "trust list",
    "trust key",
    "trust add --role runner {key}",
    "trust revoke {enrolled}",
    "trust disown {forged} --reason Explained",
    "ship start -p Work --agent idle",
    "ship approve {planned}",
    "ship interrupt {busy}",
    "ship status",
    "ship runs --all",
    "ship await",
    "ship export -o ../export",
    "dou accept-dou {finding} --finding Slow",
    "ship fallback --stage implement",
    "ship force-audit",
    "audit start -p Look --agent idle --await",
    "commitments open -f ../spec.yaml",
    "commitments list",
    "commitments show {commitment}",
    "commitments next",
    "commitments evaluate {commitment}",
    "commitments assert {commitment} legal --note Yes",
    "commitments attest {commitment} legal --note Yes",
    "commitments amend {commitment} --pin",
    "commitments suspend {commitment} --question Why",
    "commitments resume {suspended} --note Because",
    "commitments signal go",
    "commitments tick",
    "commitments work {commitment} --agent idle",
    "commitments close {commitment} --verdict abandoned",
)


class Subjects:
    """What a command's placeholders stand for, made afresh each time and outside the clock."""

    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        clone.add_agent("idle", 'claim completed "dou_index: 0"')
        clone.add_agent("critic", 'claim completed "findings: [Slow]"')
        clone.add_agent("busy", "sleep 600")
        clone.write(
            {
                "../spec.yaml": "objective: Add a file\nstall_limit: 1\n"
                "criteria: [{id: file, file_exists: new}, {id: legal, receipt: Approved}]\n",
                "../report.md": "---\nrun_id: a\nagent: b\nskill: c\nstatus: completed\n---\n",
            }
        )
        clone.sh("git push -q origin main")

    def __getitem__(self, name: str) -> str:
        return getattr(self, f"_{name}")()

    def _suffix(self) -> str:
        return run_ids(self._clone, 1)[0][-13:]

    def _run(self) -> str:
        name = f"file-{self._clone.tip()}"
        worker = f"{VOCABULARY}touch {name}; claim completed"
        return self._clone.vibe("run", "-p", "Work", "--verify", f"test -f {name}", "--", "sh", "-c", worker)["run_id"]

    def _failed(self) -> str:
        return self._clone.vibe("run", "-p", f"Fail {self._clone.tip()}", "--", "false", exits=1)["run_id"]

    def _proposal(self) -> str:
        script = "git switch -q --detach; echo $$ >NOTES.md; git add NOTES.md; git commit -qm Note; git rev-parse HEAD"
        return self._clone.sh(f"{script}; git switch -q main")

    def _finding(self) -> str:
        return self._clone.vibe("dou", "start", "-p", "Look", "--agent", "critic", "--await", exits=(0, 3))["id"]

    def _planned(self) -> str:
        life = self._clone.vibe("ship", "start", "-p", "Work", "--agent", "idle")["id"]
        return self._clone.vibe("ship", "await", life, exits=(0, 3))["id"]

    def _busy(self) -> str:
        return self._clone.vibe("ship", "start", "-p", "Work", "--agent", "busy")["id"]

    def _forged(self) -> str:
        self._clone.forge()
        return self._clone.tip()

    def _delivered(self) -> str:
        run = self._run()
        self._clone.sh(f"git merge -q vibe/runs/{run}; git push -q origin main; git vibe deliver {run}")
        return run

    def _key(self) -> str:
        return self._clone.sh("rm -f ~/new ~/new.pub; ssh-keygen -q -t ed25519 -N '' -f ~/new; echo ~/new.pub")

    def _enrolled(self) -> str:
        self._clone.vibe("trust", "add", "--role", "runner", key := self._key())
        return key

    def _commitment(self) -> str:
        return self._clone.vibe("commitments", "open", "-f", "../spec.yaml")["id"]

    def _suspended(self) -> str:
        return self._clone.vibe("commitments", "suspend", self._commitment(), "--question", "Why")["id"]

    def time(self, command: str, *options: str) -> Cost:
        return vibe(self._clone, *shlex.split(command.format_map(self)), *options, exits=(0, 1, 3))


def _jobs(ledgers: list[Subjects], command: str, forms: list[tuple[str, ...]]) -> Iterator[Callable[[], Cost]]:
    return (partial(subjects.time, command, *form) for form in forms for subjects in ledgers)


def main() -> None:
    parser = Bed.parser(__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the commands that match")
    options = parser.parse_args()
    bed, grew = Bed(options), False
    ledgers = [Subjects(bed.ledger(runs)) for runs in (SMALL, bed.runs)]
    print_heading("Command", f"At {SMALL} runs", f"At {bed.runs:,} runs", "Ratio", "Ratio as JSON")
    for command in (each for each in (*FLAT, *WHOLE) if re.match(options.only, each)):
        jobs = list(_jobs(ledgers, command, [(), ("--json",)]))
        if command in WHOLE:
            small, large, small_json, large_json = (bed.time(job()) for job in jobs)
        else:
            small, large, small_json, large_json = bed.race(3, dict(enumerate(jobs))).values()
        ratios = large / small, large_json / small_json
        grows = command not in WHOLE and min(ratios) > MOST
        shown = (f"**{ratio:.2f}**" if grows else f"{ratio:.2f}" for ratio in ratios)
        print_row(f"`{command}`", f"{small * 1000:,.0f} ms", f"{large * 1000:,.0f} ms", *shown)
        grew |= grows
    sys.exit(grew)


if __name__ == "__main__":
    main()
