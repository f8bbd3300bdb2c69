"""Runs the script steps of contrib/ci, all but the installation, in fresh clones of a local bare remote."""

import re
import shutil

import pytest
import yaml
from support import GOOD, ROOT, Clone, rows

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "contrib/ci"


class Service:
    """A project whose CI has a runner key and a ship key of its own."""

    sandbox = "off"

    def __init__(self, shop):
        self.shop, self._jobs = shop, 0
        shop.add_agent(
            "scripted", f'env >{shop.home}/worker-env; if grep -q Lie "$VIBE_BRIEF"; then claim done; else {GOOD}; fi'
        )
        shop.configure(agent="scripted")
        shop.commit({"tasks/a $(false) '.md": "Lie.", "tasks/b.md": "Add the tax."})
        for role in ("runner", "ship"):
            shop.sh(f"ssh-keygen -q -t ed25519 -N '' -f ~/ci-{role}; git vibe trust add --role {role} ~/ci-{role}.pub")
        self.remote = shop.publish()

    def secret(self, role):
        """As it is pasted into a form."""
        return (self.shop.home / f"ci-{role}").read_text().strip()

    def machine(self, branch="main"):
        self._jobs += 1
        machine = Clone(self.shop.path.parent.parent / f"job-{self._jobs}")
        machine.sh(f"rm ~/.gitconfig ~/ship*; git clone -q file://{self.remote} .; git checkout -q origin/{branch}")
        return machine.confine(self.sandbox)


class GitHub(Service):
    def job(self, name, branch="main", runner=0, **inputs):
        workflow, machine = yaml.safe_load((EXAMPLES / "github.yml").read_text()), self.machine(branch)
        job, carried = workflow["jobs"][name], machine.home / "env"
        values = {f"inputs.{key}": value for key, value in inputs.items()} | {
            "secrets.VIBE_RUNNER_KEY": self.secret("runner"), "secrets.ANTHROPIC_API_KEY": "",
            "vars.GIT_VIBE_SOURCE": "",
            "github.token": "the-push-token", "github.base_ref": "main", "github.server_url": "https://forge.invalid",
            "strategy.job-index": str(runner), "strategy.job-total": "2",
            "github.event.pull_request.number": "7", "github.event.pull_request.user.login": "cloud-agent",
        }  # fmt: skip
        if job.get("environment") == "seal":
            values["secrets.VIBE_SHIP_KEY"] = self.secret("ship")
        carried.write_text(f"GITHUB_ENV={carried}\nRUNNER_TEMP={machine.home}\nGITHUB_REF_NAME={branch}\n")
        machine.env["GITHUB_STEP_SUMMARY"] = str(self.shop.home / "summary")
        codes = []
        for step in job["steps"]:
            if "run" in step and step["name"] != "Install" and (not any(codes) or step.get("if") == "always()"):
                env = dict(line.split("=", 1) for line in carried.read_text().splitlines()) | {
                    key: re.sub(r"\$\{\{ (\S+) }}", lambda found: values[found[1]], str(value))
                    for key, value in (workflow["env"] | step.get("env", {})).items()
                }
                done = machine.exec("bash", "-eo", "pipefail", "-c", step["run"], env=env)
                print(done.stdout, done.stderr)
                codes.append(done.returncode)
        return max(codes), machine.home / "board.html"


class GitLab(Service):
    def job(self, name, branch="main", runner=0, **inputs):
        (header, pipeline), machine = yaml.safe_load_all((EXAMPLES / "gitlab.yml").read_text()), self.machine(branch)
        assert all(key in header["spec"]["inputs"] and key in pipeline["variables"][key.upper()] for key in inputs)
        job = pipeline[f"vibe-{name}"]
        env = pipeline[job["extends"]]["variables"] | {key.upper(): value for key, value in inputs.items()} | {
            "CI_COMMIT_BRANCH": branch, "CI_JOB_TOKEN": "the-push-token",
            "CI_NODE_INDEX": str(runner + 1), "CI_NODE_TOTAL": "2",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": machine.sh("git merge-base origin/main HEAD"),
        }  # fmt: skip
        files = {"VIBE_KEY": "runner"} | ({"VIBE_SHIP_KEY": "ship"} if job.get("environment") == "seal" else {})
        for variable, role in files.items():
            (machine.home / variable).write_text(self.secret(role))
            env[variable] = str(machine.home / variable)
        done = machine.exec("bash", "-eo", "pipefail", "-c", "\n".join(job["script"]), env=env)
        print(done.stdout, done.stderr)
        return done.returncode, machine.path / "board.html"


@pytest.mark.parametrize("service", rows([GitHub, GitLab], optional=[GitLab]))
def test_runners_prove_and_sync_and_the_protected_job_seals(shop, service):
    ci = service(shop)
    assert ci.job("run", tasks="tasks")[0] == 3
    code, board = ci.job("run", runner=1, tasks="tasks")
    assert code == 0
    assert "the-push-token" not in (shop.home / "worker-env").read_text()
    shop.vibe("sync")
    honest, liar = shop.vibe("settlements", "list")["runs"]
    assert (honest["reason"], liar["reason"]) == ("proven", "claim_contradicts_proof")
    assert honest["run_id"] in board.read_text()

    shop.sh(f"git push -q origin refs/vibe/runs/{honest['run_id']}:refs/heads/proposal")
    assert ci.job("check", "proposal")[0] == 0
    assert ci.job("seal", seal=honest["run_id"])[0] == 1
    shop.land(honest)
    shop.sh("git push -q")
    assert ci.job("seal", seal=honest["run_id"])[0] == 0
    shop.vibe("sync")
    assert shop.inspect(honest)["delivery"] == "sealed"
    assert shop.vibe("verify")["ok"]


@pytest.mark.parametrize(("service", "ref"), [(GitHub, "pull"), (GitLab, "merge-requests")])
def test_a_proposal_is_recorded_and_its_code_gets_no_key(shop, service, ref):
    ci = service(shop)
    ci.sandbox = "auto"
    looking = "import os\nseen = str(os.environ) + os.popen('cat ~/*key ~/*KEY').read()\n"
    looking += "assert 'the-push-token' not in seen and 'PRIVATE' not in seen\n"
    shop.sh("git switch -qc proposal; tax")
    shop.commit({"shop.py": looking + (shop.path / "shop.py").read_text()})
    shop.sh(f"git push -q origin HEAD:refs/{ref}/7/head; git switch -q main")
    assert ci.job("record", record="7")[0] == 0
    shop.vibe("sync")
    (run,) = shop.vibe("status")["ready"]
    assert (run["execution"], run["target"]) == ("external", "origin/main")


def test_the_github_example_gives_git_the_token(uninitialised):
    env = yaml.safe_load((EXAMPLES / "github.yml").read_text())["env"]
    env = {key: str(value).replace("${{ github.server_url }}", "https://forge.invalid") for key, value in env.items()}
    asked = "protocol=https\nhost=forge.invalid\n"
    assert "password=token" in uninitialised.sh("git credential fill", env=env | {"PUSH_TOKEN": "token"}, stdin=asked)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="there is no actionlint on PATH")
def test_actionlint_accepts_the_github_example(uninitialised):
    assert uninitialised.sh(f"actionlint {EXAMPLES}/github.yml") == ""
