"""Sending work back, and what `status` and `diff` make of it."""

import json

import pytest
from support import GOOD, PYTEST, TAX_TEST, VOCABULARY, Clone, codes
from terminal import on_terminal

pytestmark = pytest.mark.slow

# It only adds a comment, until it is told why that is not enough.
LEARNER = (
    'if grep -q verifier_failed "$VIBE_BRIEF"; then tax; else echo "# $VIBE_RUN_ID" >>shop.py; fi; claim completed'
)
BUSY = 'echo "# $VIBE_RUN_ID" >>shop.py; '


def sections(shop):
    status = shop.vibe("status")
    return {name: [view["run_id"] for view in status[name]] for name in status["counts"] if status[name]}


def test_a_retry_goes_on_from_the_result_and_takes_its_place(shop):
    first = shop.run(f'cp "$VIBE_BRIEF" ~/brief; {LEARNER}')
    assert sections(shop) == {"needs_you": [first["run_id"]]}
    second = shop.vibe("retry", first["run_id"], "-p", "Round down.")
    assert (second["attempt"], second["base"], second["title"]) == (2, first["base"], "Add the tax.")
    brief = (shop.home / "brief").read_text()
    assert all(text in brief for text in ("Add the tax.", "Round down.", "verifier_failed", "Account of the work."))
    assert first["run_id"] in shop.sh(f"git show {second['result']}:shop.py")
    assert shop.sh(f"git ls-tree --name-only {second['result']}:.vibe/reports") == f"{second['run_id']}.md"
    assert sections(shop) == {"ready": [second["run_id"]]}
    assert shop.inspect(first)["superseded_by"] == second["run_id"]
    assert (shop.tally(), shop.vibe("settlements")["open"]) == ((1, 0, 1), 0)
    assert shop.refusal("retry", first["run_id"])["code"] == "superseded"


@pytest.mark.parametrize(
    ("script", "last"),
    [
        (LEARNER, (2, "f")),
        (BUSY + "claim completed", (3, "n")),
        (BUSY + "claim blocked", (1, "n")),
        ("echo same >notes.py; claim completed", (2, "n")),
    ],
    ids=["mended", "used up", "needs a person", "changes nothing"],
)
def test_attempts_stop(shop, script, last):
    run = shop.run(script, "--attempts", 3)
    assert (run["attempt"], run["bucket"]) == last


def test_attempts_stop_when_the_budget_is_spent(shop):
    result = json.dumps({"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": 0.6})
    run = shop.run(f"{BUSY} claim completed; echo '{result}'", "--agent", "claude", "--attempts", 5, "--budget", "1")
    assert run["attempt"] == 2


def test_a_detached_run_makes_its_attempts_and_await_gives_the_last(shop):
    first = shop.run(LEARNER, "--attempts", 2, "--detach")
    assert shop.vibe("await", first["run_id"])["attempt"] == 2


@pytest.mark.parametrize(
    "route",
    [
        "git switch -qc work $ref",
        "git switch -qc work; git commit -q --allow-empty -m Mine; git merge -q --no-edit $ref",
        "git switch -qc work; git commit -q --allow-empty -m Mine; git cherry-pick $ref",
        "git switch -qc work; git diff HEAD $ref -- ':!.vibe' | git apply; git add -A; git commit -qm Mine",
    ],
    ids=["branch", "merge", "cherry-pick", "patch"],
)
def test_no_route_makes_rejected_work_a_base(shop, route):
    rejected = shop.run("echo 'def back_door(): return 1' >door.py; claim completed")
    shop.sh(f"ref={rejected['result']}; {route}")
    run = shop.run(GOOD)
    assert (run["bucket"], run["attempt"], run["parent_run_id"]) == ("n", 2, rejected["run_id"])
    assert "back_door" in json.dumps(run["functions"])


def test_proven_work_and_work_on_the_target_are_bases(shop):
    rejected = shop.run(LEARNER)
    proven = shop.vibe("retry", rejected["run_id"])
    assert shop.run("claim completed", "--base", proven["result"])["base"] == proven["result"]
    shop.land(rejected)
    assert shop.run(GOOD)["base"] == rejected["result"]


def test_a_rival_that_made_a_part_of_proven_work_is_not_held_against_it(shop):
    shop.run("echo Tax. >NEWS.md; claim completed")
    proven = shop.run(f"echo Tax. >NEWS.md; git add NEWS.md; git commit -qm News; {GOOD}")
    assert shop.run("claim completed", "--base", proven["result"])["attempt"] == 1


def test_onto_takes_no_base_that_holds_rejected_work(shop):
    rejected = shop.run(LEARNER)
    assert shop.refusal("retry", rejected["run_id"], "--onto", rejected["result"])["code"] == "unproven_base"


def test_a_retry_from_another_shell_tells_the_worker_a_secret_and_records_none(shop):
    script = f'{VOCABULARY} cp "$VIBE_BRIEF" ~/brief; claim partial'
    run = shop.vibe("run", "-p", "Use dummy-4711", "--", "sh", "-c", script, exits=3, env={"DB_PASSWORD": "dummy-4711"})
    for _ in range(2):
        run = shop.vibe("retry", run["run_id"], exits=3)
        assert (shop.home / "brief").read_text().startswith("Use dummy-4711")
    assert "dummy-4711" not in shop.sh(f"git log -p vibe/ledger {run['result']}")


def test_an_override_is_not_carried_on(shop):
    run = shop.run("tax; echo 'def more(): return 1' >more.py; claim completed")
    assert shop.vibe("prove", run["run_id"], "--accept", "untested_change", "--reason", "Read.")["bucket"] == "f"
    assert "untested_change" in codes(shop.vibe("retry", run["run_id"], exits=3))


def test_reviewed_and_discarded_runs_leave_the_page(shop):
    failed, blocked, proven = (shop.run(script)["run_id"] for script in ("exit 1", "claim blocked", GOOD))
    assert sections(shop) == {"needs_you": [blocked, failed], "ready": [proven]}
    limited = shop.vibe("status", "--limit", 1)
    assert (len(limited["needs_you"]), limited["counts"]["needs_you"]) == (1, 2)
    assert len(shop.vibe("review", failed, blocked, "--note", "Seen.")["runs"]) == 2
    discarded = shop.vibe("discard", proven, "--reason", "Not this way.")
    assert (discarded["bucket"], discarded["discarded"], sections(shop)) == ("f", True, {})
    shop.land(discarded)
    shop.vibe("deliver", proven)
    assert shop.refusal("ship", "seal", proven)["code"] == "discarded"


STATES = {
    "crashed": ("exit 3", ""),
    "no report": ("tax", ""),
    "bad report": ('tax; echo words >"$VIBE_REPORT"', ""),
    "blocked": ("claim blocked", ""),
    "partial": ("claim partial", ""),
    "no change": ("claim completed", ""),
    "timed out": ("test -e ~/again || { touch ~/again; sleep 60; }", "--timeout 1"),
    "cannot verify": (GOOD, "--verify no-such-program"),
    "read-only": ("claim completed", "--expect none"),
    "proven": (GOOD, ""),
}


@pytest.mark.parametrize("state", STATES)
def test_the_next_step_runs_as_pasted(shop, state):
    script, options = STATES[state]
    run = shop.run(script, *options.split())
    assert run["next"]
    for _ in range(3):
        if not run["next"]:
            break
        done = shop.exec("sh", "-c", run["next"])
        assert run["why"] and done.returncode in (0, 1, 3) and "error:" not in done.stderr, done.stderr
        run = shop.inspect(run)


def test_the_next_step_of_a_lost_run_saves_its_work(shop):
    script = f"if test -e saved.md; then {GOOD}; else echo Work >saved.md; echo $PPID >~/supervisor; sleep 60; fi"
    shop.add_agent("dies", script)
    started = shop.spawn("run", "--agent", "dies", "-p", "Tax")
    shop.pid("supervisor")
    started.kill()
    started.communicate()
    (lost,) = shop.vibe("status")["needs_you"]
    shop.sh(lost["next"])
    assert list(sections(shop)) == ["ready"]


def test_a_worker_can_call_no_command_that_judges_steers_or_lands(shop):
    run = shop.run(GOOD)["run_id"]
    commands = [f"land {run}", f"retry {run}", f"discard {run} --reason x", "record --base HEAD~", "deliver --all"]
    commands += ["await --all", "stop --all", "run --agent claude --agent codex -p x", "dispatch"]
    shop.run(f"cd {shop.path}; " + "".join(f"git vibe {each} --json >>~/answers; " for each in commands))
    assert (shop.home / "answers").read_text().count('"inside_worker"') == len(commands)


def test_tests_that_were_only_added_are_no_changed_expectation(tmp_path):
    shop = Clone.with_project(tmp_path / "first", verify=f"{PYTEST} tests/test_total.py")
    run = shop.run(f"tax; printf '%s' '{TAX_TEST}' >>tests/test_total.py; claim completed")
    assert [file["role"] for file in shop.vibe("diff", run["run_id"])["files"]] == ["product", "test"]


def test_diff_shows_changed_expectations_first_and_the_evidence(tmp_path):
    shop = Clone.with_project(tmp_path / "first", verify=PYTEST)
    odd = "printf 'def more():\\n    return 1 # \\033[2J```\\n' >'a|b, c.py'"
    run = shop.run(f"tax; tax_test; {odd}; swap tests/test_total.py '== 3' '> 0'; claim completed")["run_id"]
    files = shop.vibe("diff", run)["files"]
    assert [(file["path"], file["role"]) for file in files] == [
        ("tests/test_total.py", "expectation"),
        ("a|b, c.py", "product"),
        ("shop.py", "product"),
        ("tests/test_tax.py", "test"),
    ]
    text = shop.sh(f"git vibe diff {run}")
    assert "[price: checked]" in text and "[more: UNTESTED]" in text and "\033" not in text
    shop.sh(f"git vibe diff {run} -- test_tax.py >~/patch", cwd="tests")
    shop.sh("git apply ~/patch")
    assert (shop.sh("git status --short"), (shop.path / "tests/test_tax.py").read_text()) == (
        "?? tests/test_tax.py",
        TAX_TEST,
    )

    done = shop.exec("git", "vibe", "diff", run, "--markdown", env={"GITHUB_ACTIONS": "true"})
    assert "| ` more ` | ` a\\|b, c.py:1 ` | untested |" in done.stdout and "\n````diff\n" in done.stdout
    assert "::error file=a|b%2C c.py,line=1," in done.stderr
    with on_terminal(shop, "git", "vibe", "diff", run, env={"GIT_PAGER": "sed s/^/paged:/"}) as screen:
        paged = screen.read()
    assert "paged:\033[32m+def more():\033[0m\033[31m  [more: UNTESTED]" in paged
