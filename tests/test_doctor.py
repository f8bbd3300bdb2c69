"""`doctor`: each trouble is named, and the fix that it gives mends it."""

import sys

import pytest
from support import Clone


def examined(clone, *options, exits=0, **how):
    report = clone.vibe("doctor", *options, exits=exits, **how)
    assert report["ok"] == (exits == 0)
    assert all(check["fix"] for check in report["checks"] if check["status"] in ("warn", "fail"))
    return {check["name"]: check for check in report["checks"]}


def quickly(clone, name, **how):
    return examined(clone, "--quick", **how)[name]


def statuses(checks):
    return " ".join(f"{name}:{check['status']}" for name, check in checks.items())


def test_its_fixes_take_a_new_repository_to_health(uninitialised):
    shop = uninitialised.confine()
    assert quickly(shop, "ledger", exits=1)["fix"] == "git vibe init"
    shop.sh("git config --global --unset user.signingkey; git vibe init --no-hooks --verify 'test -f shop.py'")
    assert "nothing can be sealed" in quickly(shop, "ship_key")["message"]
    shop.sh("git config user.signingkey ~/ship.pub")
    checks = examined(shop)
    for name in ("config", "hooks", "ship_key"):
        assert checks[name]["status"] == "warn"
        shop.sh(checks[name]["fix"])
    assert "signs without a prompt" in quickly(shop, "ship_key")["message"]
    shop.sh("ssh-keygen -q -p -a 1 -P '' -N 'a passphrase' -f ~/ship")
    shop.add_agent("mine", "true")
    before = shop.sh("git count-objects; git for-each-ref")
    assert {check["status"] for check in examined(shop).values()} == {"ok"}
    assert shop.sh("git count-objects; git for-each-ref") == before


def test_a_verifier_that_needs_an_untracked_file_and_an_agent_that_is_missing(tmp_path):
    shop = Clone.with_project(tmp_path / "first", {".gitignore": "rates.csv\n"}, verify="cat rates.csv")
    shop.write({"rates.csv": "20\n"})
    shop.configure(agents={"mine": {"command": ["no-such-agent"]}})
    checks = examined(shop)
    assert checks["verifier"]["status"] == checks["agents"]["status"] == "warn"
    assert "rates.csv" in checks["verifier"]["fix"]
    assert "no-such-agent" in checks["agents"]["message"]
    assert "fix: " in shop.sh("git vibe doctor --quick")


def test_a_failure_skips_only_what_rests_on_it(shop):
    shop.write({".vibe/config.yaml": "agnet: claude\n"})
    assert statuses(examined(shop, exits=1, env={"VIBE_KEY": "/nowhere"})).startswith(
        "git:ok repository:ok config:fail ledger:ok hooks:ok runner_key:fail"
    )
    assert statuses(examined(shop, exits=1, cwd=shop.home)).startswith("git:ok repository:fail config:skipped")
    shop.sh("git init -q --object-format=sha256 ~/other")
    assert "SHA-256" in quickly(shop, "repository", exits=1, cwd=shop.home / "other")["message"]
    shop.install("git", "echo git version 2.9.5")
    old = shop.exec("git-vibe", "doctor")
    assert old.returncode == 1
    assert "2.9.5 is too old" in old.stdout


def test_hooks_under_a_hooks_path(shop):
    shop.sh("mkdir .hooks; git config core.hooksPath .hooks")
    assert quickly(shop, "hooks")["status"] == "warn"
    for path, line in shop.vibe("hooks", "install")["lines_to_add"].items():
        shop.write({path: f"#!/bin/sh\n{line}\n"})
    assert quickly(shop, "hooks")["status"] == "warn"
    shop.sh("chmod +x .hooks/*")
    assert quickly(shop, "hooks", cwd="tests")["status"] == "ok"


def test_a_teammate_a_server_and_a_faulty_ledger(shop, tmp_path):
    remote = shop.publish()
    checks = examined(Clone.of(remote, tmp_path / "second"), "--quick")
    assert "untrusted_signer" in checks["runner_key"]["message"]
    assert checks["ship_key"]["status"] == "ok"
    assert quickly(shop, "hooks", cwd=remote)["fix"] == "git vibe hooks install --server"
    shop.forge()
    assert quickly(shop, "ledger", exits=1)["fix"] == "git vibe verify"


def test_a_ship_key_that_cannot_sign_is_not_taken_for_one_that_asks(shop):
    shop.sh("git config gpg.format openpgp")
    assert quickly(shop, "ship_key")["fix"] == "git config gpg.format ssh"
    shop.sh("git config gpg.format ssh; rm ~/ship")
    assert "cannot sign" in quickly(shop, "ship_key")["message"]


@pytest.mark.parametrize(("passphrase", "told"), [("", "signs without a prompt"), ("secret", "asks before it signs")])
def test_an_openpgp_ship_key(with_keyring, passphrase, told):
    with_keyring.sh(
        'echo s2k-count 65536 >"$GNUPGHOME/gpg-agent.conf"; '
        f"gpg -q --batch --pinentry-mode loopback --passphrase '{passphrase}' --quick-gen-key a@example.test "
        "ed25519; gpgconf --reload gpg-agent; "
        "git config gpg.format openpgp; git config user.signingkey a@example.test; git vibe init --verify true"
    )
    assert told in quickly(with_keyring, "ship_key")["message"]


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_the_sandbox_in_force_its_gaps_and_the_way_to_more(shop):
    assert quickly(shop, "sandbox")["status"] == "warn"
    shop.install("bwrap", "echo no namespaces here >&2; exit 1")
    check = quickly(shop.confine(), "sandbox")
    assert check["message"].startswith("landlock\nverifiers share your loopback")
    assert "no namespaces here" in check["message"] and "install bubblewrap" in check["fix"]
    assert "vibe.sandbox off" in quickly(shop.confine("bubblewrap"), "sandbox", exits=1)["fix"]
