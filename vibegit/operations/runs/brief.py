"""What a worker is told: the task, and how it will be judged."""

from vibegit.model.names import report_file
from vibegit.model.proof import Terms

_EVERY_FUNCTION = (
    "Each function that you add or change needs a test that checks its result. The function is broken on purpose (a "
    "condition negated, a statement dropped, another value returned), and some test must then fail. A test that only "
    "calls it, or reads its source, does not count. Leave no stub behind."
)
_BY_KIND = {
    "change": [
        "Add a test that fails without your change and passes with it, every time. Your tests are run on the old code.",
        _EVERY_FUNCTION,
    ],
    "preserve": [
        "Behaviour must stay as it is. Tests that you add must fail when the code that they test is broken.",
        _EVERY_FUNCTION,
    ],
    "chore": [
        "This is a chore, so change no logic: only comments, layout, annotations, prose, settings of CI and tools, "
        "dependencies or version numbers. If the task needs more, say so in your report."
    ],
    "none": ["This work is read-only. Change no file but your report, and leave no scratch file behind."],
}


def compose(run_id: str, task: str, terms: Terms) -> str:
    rules = list(_BY_KIND[terms.expect])
    if terms.verify and terms.expect != "none":
        rules = [
            f"The verifier is `{terms.verify}`. It is run in a clean checkout, without ignored files, and must pass.",
            *rules,
            "Declare and lock any dependency that you need. What you change in installed packages is not kept.",
            "Do not weaken, skip or delete the tests that are there, or change how they are run. If an "
            "expectation has to change, change it and say why in your report; a person will decide.",
            "Before you finish, try `git vibe check`. It gives the verdict that you will get, and names each function "
            "that still needs a test.",
        ]
    rules += [
        "Whatever you leave in this checkout is kept, committed or not, unless git ignores it.",
        f"Complete the report `{report_file(run_id)}`. Its frontmatter is filled in: keep `run_id`, `agent` and "
        "`skill`, and set `status` to `completed`, `failed`, `blocked` or `partial`. Below it, say what you did, "
        "how you checked it, and what is left.",
        "Your word is a claim, and evidence decides. If you cannot finish, say `blocked` and why, rather than pretend.",
    ]
    listed = "".join(f"- {rule}\n" for rule in rules)
    return f"{task.strip()}\n\n## How this run is judged\n\n{listed}"
