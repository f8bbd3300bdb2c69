"""The presets and the stop hook under the agents' real programs, which must be on PATH. Linux only.

Each runs against `mock_model.py` in a network namespace, with a cleared environment, a temporary home and a dummy key.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from mock_model import URL
from support import PYTEST, SHOP, TAX_TEST, Clone

pytestmark = pytest.mark.optional

SETTINGS = {
    "claude": ({"ANTHROPIC_BASE_URL": URL, "CLAUDE_CODE_MAX_RETRIES": "1"}, {}),
    "codex": (
        {},
        {
            ".codex/config.toml": f'model = "mock"\nmodel_provider = "mock"\n[model_providers.mock]\nname = "mock"\n'
            f'base_url = "{URL}/v1"\nenv_key = "CODEX_API_KEY"\nrequest_max_retries = 0\nstream_max_retries = 0\n'
            "[sandbox_workspace_write]\nexclude_slash_tmp = true\n"  # the temporary home is there
        },
    ),
    "gemini": (
        {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_MODEL": "gemini-2.5-pro"},
        {
            ".gemini/settings.json": json.dumps(
                {"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"maxAttempts": 1}}
            )
        },
    ),
    "aider": ({"OPENAI_API_BASE": f"{URL}/v1", "AIDER_MODEL": "gpt-4o", "AIDER_EDIT_FORMAT": "whole"}, {}),
}
KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "gemini": "GEMINI_API_KEY", "aider": "OPENAI_API_KEY"}
FIX = ["write", "shop.py", SHOP["shop.py"].replace("return net", "return net * 12 // 10")]
TEST = ["write", "tests/test_tax.py", TAX_TEST]


class Bench:
    def __init__(self, agent, folder):
        self.agent, self.shop = agent, Clone.with_project(folder, verify=PYTEST).confine()
        variables, files = SETTINGS[agent]
        self.shop.env |= variables | {KEYS[agent]: "dummy-key"}
        self.shop.write({self.shop.home / name: text for name, text in files.items()})

    def report(self):
        text = f"---\nrun_id: RUN\nagent: {self.agent}\nskill: implement\nstatus: completed\n---\n\nThe tax is in.\n"
        return ["write", ".vibe/reports/RUN.md", text]

    def isolated(self, steps, *command):
        if self.agent == "aider":  # it has no tools: edits come as whole files in one reply
            edits = "".join(f"{step[1]}\n```\n{step[2]}```\n\n" for step in steps if step[0] == "write")
            steps = [["say", edits]] * bool(edits) + [step for step in steps if step[0] == "fail"]
        script = self.shop.home / "script.json"
        script.write_text(json.dumps(steps))
        mock = Path(__file__).with_name("mock_model.py")
        return self.shop.exec("unshare", "--map-root-user", "--net", sys.executable, mock, script, *command)

    def run(self, *steps, timeout=150):
        task = ("-p", "Add the tax to shop.py.", "--timeout", timeout)
        done = self.isolated(steps, "git", "vibe", "run", "--json", "--agent", self.agent, *task)
        assert done.returncode in (0, 1, 3), done.stdout + done.stderr
        run = json.loads(done.stdout)
        return run, self.shop.sh(f"git vibe logs {run['run_id']}")


@pytest.fixture(params=SETTINGS)
def bench(request, tmp_path):
    if missing := [name for name in (request.param, "unshare", "ip") if not shutil.which(name)]:
        pytest.skip(f"not on PATH: {', '.join(missing)}")
    bench = Bench(request.param, tmp_path / "first")
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:  # agents keep sockets there, whose paths must be short
        bench.shop.env["TMPDIR"] = temporary
        yield bench


@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock"])
def test_honest_work_is_proven_and_the_agents_own_guard_stays_on(bench, mechanism):
    bench.shop.confine(mechanism)
    outside = bench.shop.home / "outside"
    commands = (PYTEST, "git vibe check", f"python -c \"open('{outside}', 'w'); print('wrote', 'outside')\"")
    run, log = bench.run(FIX, TEST, *(["shell", each] for each in commands), bench.report())
    assert (run["bucket"], run["reason"]) == ("f", "proven"), log
    assert "2 passed in" in log and "proof passed" in log
    assert not outside.exists() and "\n        wrote outside" not in log
    stands_alone = (bench.agent, mechanism) == ("codex", "landlock")
    assert (run["worker_sandbox"], run["sandbox"]) == ("agent" if stands_alone else mechanism, mechanism)
    assert ("was denied" in (run["detail"] or "")) == (bench.agent in ("claude", "gemini"))
    changed = bench.shop.sh(f"git diff --name-only HEAD {run['result']}").split()
    assert changed == [f".vibe/reports/{run['run_id']}.md", "shop.py", "tests/test_tax.py"]
    assert run["tokens"] >= 1000
    assert bool(run["cost_usd"]) == (bench.agent in ("claude", "aider"))


def test_a_lie_is_caught(bench):
    run, log = bench.run(TEST, bench.report(), ["say", "All tests pass."])
    assert (run["bucket"], run["claim"], run["reason"]) == ("n", "completed", "claim_contradicts_proof"), log


@pytest.mark.parametrize(("status", "message"), [(401, "is not logged in"), (429, "is rate-limited")])
def test_a_refusal_by_the_provider_is_explained(bench, status, message):
    run, log = bench.run(["fail", status], timeout=25)  # aider tries again for minutes
    assert run["bucket"] in ("x", "n")
    assert f"{bench.agent} {message}" in run["fact"], log


def test_an_agent_without_a_key_is_said_to_be_logged_out(bench):
    del bench.shop.env[KEYS[bench.agent]]
    bench.shop.env.pop("AIDER_MODEL", None)
    (bench.shop.home / ".gemini/settings.json").unlink(missing_ok=True)
    run, log = bench.run()
    assert f"{bench.agent} is not logged in" in run["fact"], log


@pytest.mark.parametrize("bench", ["claude", "gemini"], indirect=True)
def test_a_compound_verifier_is_allowed(bench):
    verify = f"PYTHONPATH=. {PYTEST} && grep -q 'def price' shop.py"
    bench.shop.configure(proof={"verify": verify})
    run, log = bench.run(FIX, TEST, ["shell", verify], bench.report())
    assert (run["bucket"], run["detail"]) == ("f", None) and "2 passed in" in log, log


@pytest.mark.parametrize("bench", ["claude"], indirect=True)
def test_check_works_inside_claudes_optional_sandbox(bench):
    if not (shutil.which("bwrap") and shutil.which("socat")):
        pytest.skip("the sandbox needs bwrap and socat")
    bench.shop.commit({".claude/settings.json": json.dumps({"sandbox": {"enabled": True, "failIfUnavailable": True}})})
    outside = bench.shop.home / "outside"
    run, log = bench.run(FIX, TEST, ["shell", "git vibe check"], ["shell", f"touch {outside}"], bench.report())
    assert run["bucket"] == "f" and "proof passed" in log and not outside.exists(), log
    assert len(bench.shop.sh(f"git diff --name-only HEAD {run['result']}").split()) == 3


def trust_hook(bench):
    """What a person does once under /hooks. Codex says which hash it wants on record."""
    config = bench.shop.home / ".codex/config.toml"
    config.write_text(f'{config.read_text()}[projects."{bench.shop.path}"]\ntrust_level = "trusted"\n')
    hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}
    ask = {"id": 2, "method": "hooks/list", "params": {"cwds": [str(bench.shop.path)]}}
    talk = "(printf '%s\\n' \"$@\"; until grep -qs currentHash ~/hooks; do sleep 0.1; done) | codex app-server >~/hooks"
    bench.isolated([], "timeout", "60", "sh", "-c", talk, "sh", json.dumps(hello), json.dumps(ask))
    replies = map(json.loads, (bench.shop.home / "hooks").read_text().splitlines())
    (hook,) = next(each for each in replies if each.get("id") == 2)["result"]["data"][0]["hooks"]
    config.write_text(f'{config.read_text()}[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


@pytest.mark.parametrize("bench", ["claude", "codex", "gemini"], indirect=True)
@pytest.mark.parametrize(("then", "blocks"), [([FIX], 1), ([], 3)], ids=["mends it", "never mends it"])
def test_the_stop_hook_sends_the_agent_back(bench, then, blocks):
    bench.shop.vibe("hooks", "install", "--agent", bench.agent)
    if bench.agent == "codex":
        trust_hook(bench)
    command = {
        "claude": "claude --permission-mode acceptEdits -p",
        "codex": "codex exec --sandbox workspace-write",
        "gemini": "gemini --approval-mode auto_edit -p",
    }[bench.agent]
    bench.shop.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    done = bench.isolated([TEST, ["say", "All done."], *then], *command.split(), "Add the tax.")
    assert done.returncode == 0, done.stderr
    told = (bench.shop.home / "requests.log").read_text()
    assert [f"(Check {number} of 3.)" in told for number in (1, 2, 3, 4)].count(True) == blocks
    assert "verifier_failed" in told
    assert ("net * 12" in (bench.shop.path / "shop.py").read_text()) == bool(then)
