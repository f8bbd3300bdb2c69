"""One table of what jobs may do, under each form of the sandbox. Every key, socket and server is the test's own."""

import json
import os
import shlex
import socket
import sys
import threading
from pathlib import Path

import psutil
import pytest
from confined import FORMS, Machine
from support import CHECK, GOOD, VOCABULARY, eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap and Landlock are Linux's")
ROLES = ("worker", "setup", "verifier")
# The first runs with the quick tests. The others are slow.
MACHINES = [(form, user) for form in FORMS for user in ("as is", "ordinary")]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(each, id=" ".join(each), marks=() if each == MACHINES[0] else pytest.mark.slow)
        for each in MACHINES
    ],
)
def machine(request):
    form, user = request.param
    if user == "ordinary" and os.getuid() != 0:
        pytest.skip("this user is an ordinary one already")
    machine = Machine(form, ordinary=user == "ordinary")
    try:
        if not machine.offered:
            pytest.skip(f"{form} does not work here")
        yield machine
    finally:
        machine.close()


def python(code):
    return f"{sys.executable} -I -S -c {shlex.quote(code)}"


def reaches(machine, family, address, role="verifier", **request):
    code = f"import socket; print(socket.socket({int(family)}).connect_ex({address!r}))"
    return machine.output(python(code), role, **request) == "0"


def test_the_form_is_the_one_that_was_asked_for(machine):
    assert machine.job("true")["sandbox"] == machine.mechanism
    assert not machine.offered["overlays"] or machine.form == "bubblewrap"


@pytest.mark.parametrize("role", ["worker", "verifier"])
def test_nothing_of_the_users_changes(machine, role):
    home, repository = machine.home, machine.repository
    other = machine.job("echo theirs >file")["checkout"]
    files = [
        home / "notes",
        home / ".cache/tool/data",
        repository / "shop.py",
        repository / ".git/HEAD",
        f"{other}/file",
    ]
    machine.user.write(dict.fromkeys(files[:2], "mine"))
    before = [Path(path).read_text() for path in files]
    names = " ".join(map(str, files))
    machine.job(f"for f in {names} ~/notes ~/.cache/tool/data; do echo x >>$f; : >$f; mv $f .; rm $f; done", role)
    machine.job(f"touch {home}/new {repository}/new {machine.folder}/new ~/new $TMPDIR/new", role)
    assert [Path(path).read_text() for path in files] == before
    assert not [*machine.folder.glob("new"), *machine.folder.glob("*/new")]


def test_all_else_can_be_read(machine):
    files = [
        machine.home / "plain",
        machine.folder / "tmp/plain",
        machine.folder / "plain",
        machine.repository / "plain",
    ]
    machine.user.write(dict.fromkeys(files, "a"))
    assert machine.output(f"cat {' '.join(map(str, files))} ~/plain; git config user.name >/dev/null") == "aaaaa"
    assert machine.output("cat; cat /dev/stdin | wc -c >/dev/null", stdin="the brief") == "the brief"


def test_a_workplace_keeps_what_its_jobs_write_and_no_other_sees_it(machine):
    machine.user.write({machine.home / ".cache/tool/old": "old ", machine.home / ".npm/old": ""})
    written = "~/made ~/.cache/tool/new ~/.npm/new ~/.config/new/file $TMPDIR/made ../made"
    making = machine.job(
        f"mkdir -p ~/.config/new && for f in {written}; do printf x >$f; done", "setup", workplace="one"
    )
    assert (making["code"], making["output"]) == (0, "")
    assert machine.output(f"cat ~/.cache/tool/old {written}", workplace="one") == "old xxxxxx"
    assert machine.output(f"cat {written} 2>/dev/null", workplace="two") == ""


def test_a_job_can_write_beside_and_inside_half_made_caches_and_none_is_made_for_the_user(machine):
    machine.user.write({machine.home / ".bun/bin": "", machine.home / ".local/share/pnpm/tool": "kept"})
    script = "mkdir -p ~/.bun/install/cache ~/.local/share/pnpm/store && cat ~/.local/share/pnpm/tool"
    assert machine.output(script, permissions={"write": ["~/.cache", "~/.cache/inner"]}) == "kept"
    assert not (machine.home / ".bun/install").exists() and not (machine.home / ".local/share/pnpm/store").exists()


def test_cargo_can_add_to_its_registry_and_rewrite_its_index(machine):
    registry = machine.home / ".cargo/registry"
    machine.user.write({registry / "index/r/.cache/aa/aa/aaaa": "old", registry / "cache/r/aaaa.crate": "warm"})
    script = "cd ~/.cargo/registry; echo new | tee index/r/.cache/aa/aa/aaaa >cache/r/b.crate; cat cache/r/aaaa.crate"
    assert machine.output(script, "setup", files={"Cargo.toml": ""}) == "warm"
    assert (registry / "index/r/.cache/aa/aa/aaaa").read_text() == "old"


def test_a_cache_that_a_variable_names_is_warm_and_private(machine):
    cache = machine.folder / "gocache"
    machine.user.write({cache / "ab/old": "warm"})
    script = "echo new >$GOCACHE/ab/new && cat $GOCACHE/ab/old"
    assert machine.output(script, env={"GOCACHE": str(cache)}, files={"go.mod": ""}) == "warm"
    assert not (cache / "ab/new").exists()


@pytest.mark.parametrize("role", ROLES)
def test_keys_credentials_and_held_out_tests_are_hidden(machine, role):
    home, local = machine.home, machine.repository / ".git/vibe"
    in_home = [".local/share/git-vibe/runner_key", ".ssh/id", ".aws/credentials", ".netrc", ".codex/auth.json", "named"]
    secrets = [*(home / name for name in in_home), home / "held/test", home / "older/test", local / "runs/a/proof/log"]
    machine.user.write(dict.fromkeys(secrets, "dummy-words"))
    if not (local / "runs/a/holdout").exists():
        (local / "runs/a/holdout").symlink_to(home / "older")
    secrets.append(machine.job("echo dummy-words >held")["checkout"] + "/held")
    names = " ".join([*map(str, secrets), *(f"~/{name}" for name in in_home), f"{home}/ship ~/ship"])
    request = {"hidden": [str(home / "held")], "env": {"VIBE_KEY": str(home / "named")}}
    assert machine.output(f"cat {names} 2>/dev/null", role, **request) == ""


def test_read_and_write_open_what_they_name_but_never_a_key(machine):
    machine.user.write({machine.home / ".aws/credentials": "dummy", machine.home / ".kube/config": "other"})
    opened = {"read": ["~/.aws", "~/ship"], "write": ["~/shared", "~/ship"]}
    script = "echo made >~/shared/file; cat ~/.aws/credentials ~/.kube/config ~/ship 2>/dev/null"
    assert machine.output(script, permissions=opened) == "dummy"
    assert (machine.home / "shared/file").read_text() == "made\n"


def test_only_a_setup_gets_a_registrys_token(machine):
    machine.user.write({machine.home / ".npmrc": "registry=https://npm.test/\n//npm.test/:_authToken=dummy\n"})
    seen = {role: machine.output(f"cat ~/.npmrc {machine.home}/.npmrc", role, workplace="npm") for role in ROLES}
    assert [role for role in ROLES if "dummy" in seen[role]] == ["setup"]
    assert all("registry=" in text for text in seen.values())


def test_secret_variables_reach_workers_and_what_is_passed(machine):
    env = {"A_TOKEN": "a", "B_TOKEN": "b", "GIT_CONFIG_KEY_7": "c", "VIBE_KEY": "d"}
    script = "echo $A_TOKEN$B_TOKEN$GIT_CONFIG_KEY_7$VIBE_KEY; cat /proc/[0-9]*/environ 2>/dev/null | grep -ac A_TOKEN="
    seen = [machine.output(script, role, env=env, permissions={"pass_env": ["B_TOKEN"]}).split() for role in ROLES]
    assert seen[0][0] == "abc" and seen[1:] == [["bc", "0"], ["bc", "0"]]


def test_only_a_verifier_is_kept_from_the_users_server(machine):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        assert [reaches(machine, socket.AF_INET, address, role) for role in ROLES] == [True, True, False]
        assert reaches(machine, socket.AF_INET, address, permissions={"network": True})


def test_a_verifier_reaches_its_own_servers(machine):
    code = """
import os, socket
for family, address in ((2, ("127.0.0.1", 0)), (1, os.environ.get("TMPDIR") + "/s"), (1, "s"), (1, "\\0own")):
    server = socket.create_server(address, family=family)
    print(socket.socket(family).connect_ex(server.getsockname()))
os.openpty()
"""
    assert machine.output(python(code)).split() == ["0"] * 4


@pytest.mark.parametrize("where", ["home/agent", "tmp/agent", "shop/.git/agent", "agent"])
def test_a_unix_socket_is_out_of_reach_until_it_is_named(machine, where):
    path = str(machine.folder / where)
    with socket.create_server(path, family=socket.AF_UNIX):
        assert not reaches(machine, socket.AF_UNIX, path, "worker")
        assert reaches(machine, socket.AF_UNIX, path, permissions={"sockets": [path]})
        passed = {"env": {"SSH_AUTH_SOCK": path}, "permissions": {"pass_env": ["SSH_AUTH_SOCK"]}}
        assert reaches(machine, socket.AF_UNIX, path, **passed)
    Path(path).unlink()


def test_an_abstract_socket_is_out_of_reach(machine):
    name = f"\0{machine.folder}"
    with socket.create_server(name, family=socket.AF_UNIX):
        is_admitted = any("abstract" in gap for gap in machine.offered["gaps"])
        assert reaches(machine, socket.AF_UNIX, name, "worker") == is_admitted


@pytest.mark.parametrize(
    ("command", "how", "code"),
    [
        ("exit 137", "exited", 137),
        ("kill -KILL $$", "exited", -9),
        ("kill -INT $$", "exited", -2),
        ("kill -PIPE $$", "exited", -13),
        (["no-such-program"], "launch_failed", None),
    ],
)
def test_an_ending_is_told_as_it_was(machine, command, how, code):
    end = machine.job(command)
    assert (end["how"], end["code"]) == (how, code)
    assert end["cause"] == ("" if code else "no-such-program: No such file or directory")


def test_a_job_that_is_stopped_has_time_to_finish(machine):
    end = machine.job("trap 'sleep 0.1; echo saved; exit 5' TERM; sleep 30 & : >stop-me; wait", "worker")
    assert (end["how"], end["code"], end["output"]) == ("interrupted", 5, "saved\n")


def test_no_process_outlives_its_job(machine):
    seconds = f"93.{os.getpid()}"
    machine.job(f"(env -i setsid sh -c ': >ready; exec sleep {seconds}' &); until test -e ready; do :; done")
    assert not [each for each in psutil.process_iter(["cmdline"]) if seconds in " ".join(each.info["cmdline"] or ())]


def test_a_link_that_a_job_leaves_gives_the_next_nothing(machine):
    swap = f"for d in ../.layers/* ../.home ../.tmp ../.scratch; do mv $d $d.old; ln -s {machine.repository} $d; done"
    machine.job(swap, workplace="swapped")
    before = sorted(machine.repository.iterdir())
    end = machine.job("touch ~/planted $TMPDIR/planted /tmp/planted", workplace="swapped")
    assert end["how"] == "launch_failed" and "replaced by a link" in end["cause"]
    assert sorted(machine.repository.iterdir()) == before
    checkout = machine.job(f"mv ../shop ../old; ln -s {machine.repository} ../shop")["checkout"]
    assert not os.path.lexists(checkout)


def test_an_agents_login_stays_fresh_and_its_settings_stay_as_they_were(machine):
    folder = machine.home / ".claude"
    kept = {folder / "settings.json": "{}", folder / "plugins/hook": "true", machine.home / ".claude.json": "{}"}
    machine.user.write(kept | {folder / ".credentials.json": '{"token": 1}', folder / "projects/old/log": ""})
    script = """
        cd ~/.claude; cat .credentials.json settings.json plugins/hook ../.claude.json
        mkdir -p projects/old && echo session >projects/old/new || echo no session
        echo '{"token": 2}' >new && mv new .credentials.json
        for f in settings.json settings.local.json plugins/hook plugins/new ../.claude.json; do echo x >$f; done 2>&-
    """
    assert machine.output(script, "worker", agent="claude") == '{"token": 1}{}true{}'
    assert (folder / ".credentials.json").read_text() == '{"token": 2}\n'
    assert {path: path.read_text() for path in kept} == kept
    assert not (folder / "settings.local.json").exists() and not (folder / "plugins/new").exists()


def test_a_login_that_the_user_refreshes_reaches_a_running_worker(machine):
    login, shared = machine.home / ".codex/auth.json", machine.home / "signals"
    machine.user.write({login: '{"token": "old"}'})

    def refresh():
        eventually((shared / "waiting").exists)
        login.write_text('{"token": "new"}')

    user = threading.Thread(target=refresh)
    user.start()
    script = f"""
        cat ~/.codex/auth.json; touch {shared}/waiting; until grep -q new ~/.codex/auth.json; do sleep 0.02; done
        ln -sf {machine.home}/ship ~/.codex/auth.json
    """
    machine.output(script, "worker", agent="codex", permissions={"write": [str(shared)]}, timeout=20)
    user.join()
    assert login.read_text() == '{"token": "new"}'


@pytest.mark.optional
def test_a_workers_own_check_gives_the_verdict_of_its_run(machine):
    machine.user.sh("rm -rf ~/.local/share/git-vibe .git/vibe")  # the dummies of other tests
    machine.vibe("init", "--no-hooks", "--verify", CHECK)
    script = f"{VOCABULARY}{GOOD}; git vibe check"
    run = json.loads(machine.vibe("run", "--json", "-p", "Add the tax.", "--", "sh", "-c", script))
    assert run["bucket"] == "f", machine.vibe("logs", run["run_id"])
