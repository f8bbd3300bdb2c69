"""Keys as people keep them: renewed, found by git itself, and checked by programs that may fail."""

import shutil

import pytest
from inside import acting
from support import CHECK, LEDGER, Clone, rows, write_program

from vibegit.git.commits import commit_text, with_header, with_signature
from vibegit.signing import gpg

GPG = "gpg --batch --quiet --pinentry-mode loopback --passphrase ''"
ALL_GOOD = (
    "git vibe trust list --allowed-signers >~/signers; "
    f"git -c gpg.ssh.allowedSignersFile=$HOME/signers verify-commit $(git rev-list {LEDGER})"
)


def enrol_another(clone):
    """Records something that the ship key must sign."""
    clone.sh("rm -f ~/spare; ssh-keygen -q -t ed25519 -N '' -f ~/spare")
    return clone.vibe("trust", "add", "--role", "runner", "~/spare.pub")


def ship_keys(clone):
    return [key["id"] for key in clone.vibe("trust", "list")["keys"] if "ship" in key["roles"]]


def broken(clone, program, script):
    """The environment in which a program is this script."""
    path = clone.home / "broken" / program
    write_program(path, f"#!/bin/sh\n{script}\n")
    return {"PATH": f"{path.parent}:{clone.env['PATH']}"}


@pytest.fixture
def gpg_user(with_keyring):
    """Has a key under the committer's name, with a signing subkey, and no `user.signingkey`."""
    shop = with_keyring
    shop.sh(f"{GPG} --faked-system-time 20200101T000000 --quick-gen-key 'first <first@example.test>' ed25519 cert 0")
    shop.key = shop.sh("gpg --with-colons --list-keys | grep ^fpr | cut -d: -f10")
    add_subkey(shop, 2022)
    shop.sh("git config --global --unset user.signingkey; git config --global --unset gpg.format")
    return shop


def add_subkey(shop, year):
    shop.sh(f"{GPG} --faked-system-time {year}0101T000000 --quick-add-key {shop.key} ed25519 sign never")
    return shop.sh("gpg --with-colons --list-keys | grep ^fpr | cut -d: -f10 | tail -n 1")


@pytest.mark.parametrize("script", ["echo No user exists for uid 4711 >&2; exit 255", "kill -9 $$"])
def test_a_revocation_stands_when_ssh_keygen_cannot_run(uninitialised, script):
    shop = uninitialised
    shop.sh("ssh-keygen -q -t ecdsa -N '' -f ~/key; git config user.signingkey ~/key; git vibe init --verify true")
    enrol_another(shop)
    shop.sh("git vibe trust revoke ~/spare.pub; rm .git/vibe/index-*")
    for query in ("settlements", "verify"):
        assert shop.refusal(query, env=broken(shop, "ssh-keygen", script))["code"] == "cannot_check_signature"
    assert [bool(key["revoked"]) for key in shop.vibe("trust", "list")["keys"]] == [False, False, True]


def test_a_gpg_that_cannot_run_has_given_no_answer(gpg_user):
    shop = gpg_user
    shop.vibe("init", "--verify", "true")
    enrol_another(shop)
    shop.sh("rm .git/vibe/index-*")
    only_imports = f'case "$*" in *--verify*) exit 2;; esac; exec {shutil.which("gpg")} "$@"'
    for script in ("exit 2", only_imports):
        assert shop.refusal("settlements", env=broken(shop, "gpg", script))["code"] == "cannot_check_signature"
    assert len(shop.vibe("trust", "list")["keys"]) == 3


def test_the_program_that_git_signs_with_is_used(gpg_user):
    shop = gpg_user
    shop.env |= broken(shop, "gpg", "exit 127")
    shop.sh(f"git config gpg.openpgp.program {shutil.which('gpg')}; git vibe init --verify true")
    enrol_another(shop)
    assert ship_keys(shop) == [shop.key] and shop.vibe("verify")["ok"]


@pytest.mark.slow
def test_a_new_subkey_seals_and_other_clones_believe_it(gpg_user, tmp_path):
    shop = gpg_user
    shop.vibe("init", "--verify", CHECK)
    shop.commit()
    subkey = add_subkey(shop, 2024)
    run = shop.deliver()
    tag = shop.vibe("ship", "seal", run["run_id"])["seal"]
    assert shop.sh(
        f"git tag -v {tag} >/dev/null; git fsck --strict 2>&1 >/dev/null; git log -1 --format=%GF {LEDGER}"
    ).endswith(subkey)
    other = Clone.of(shop.publish(), tmp_path / "second")
    assert other.vibe("verify")["ok"] and other.inspect(run)["delivery"] == "sealed"


def test_a_commit_cannot_bring_an_older_subkey_or_another_key(gpg_user):
    shop = gpg_user
    withdrawn = add_subkey(shop, 2021)
    shop.sh(f"{GPG} --quick-gen-key other ed25519 sign 0; gpg -a --export >~/all")
    shop.sh(f"gpg -a --export --export-filter 'drop-subkey=fpr = {withdrawn}' {shop.key} >~/enrolled")
    shop.sh("git -c user.signingkey= vibe init --verify true; git vibe trust add --role ship ~/enrolled")
    add_subkey(shop, 2024)
    keys = shop.sh("gpg -a --export").encode()

    def faults_once_signed_by(name):
        tip, tree = shop.sh(f"git rev-parse {LEDGER} {LEDGER}^{{tree}}").split()
        payload = with_header(commit_text(tree, [tip], "A <a@example.test>", 0, b"text\n"), gpg.RENEWED_KEY, keys)
        raw = with_signature(payload, shop.exec("gpg", "-bsau", name, stdin=payload.decode()).stdout.encode())
        commit = acting(shop, lambda space: space.objects.write("commit", raw))
        shop.sh(f"git update-ref {LEDGER} {commit}")
        return [each["code"] for each in shop.vibe("verify", exits=1)["problems"] if each["commit"] == commit]

    assert faults_once_signed_by(f"{withdrawn}!") == faults_once_signed_by("other") == ["bad_signature"]
    assert faults_once_signed_by(shop.key) == ["malformed"]  # which is checked once the signature has passed


@pytest.mark.parametrize("kind", rows(["ed25519", "ecdsa", "rsa"], optional=["ecdsa", "rsa"]))
def test_a_renewed_certificate_is_the_same_key(uninitialised, kind):
    shop = uninitialised
    certify = "ssh-keygen -q -s ~/ship -I first -n first ~/key.pub"
    shop.sh(f"ssh-keygen -q -t {kind} -N '' -f ~/key; {certify}; git config user.signingkey ~/key-cert.pub")
    shop.vibe("init", "--verify", "true")
    for change in (certify, "git config user.signingkey ~/key.pub"):
        shop.sh(change)
        enrol_another(shop)
    shop.sh(f"git vibe verify; {ALL_GOOD}")

    shop.sh(f"git vibe trust add --role ship ~/ship.pub; git vibe trust revoke ~/key.pub; {certify}")
    assert shop.refusal("trust", "revoke", "~/spare.pub")["code"] == "not_authorised"
    shop.sh("git config user.signingkey ~/ship.pub")
    assert shop.refusal("trust", "add", "--role", "ship", "~/key-cert.pub")["code"] == "key_revoked"


def test_the_key_of_gits_default_key_command_is_found(uninitialised):
    shop = uninitialised
    shop.sh("git config --global --unset user.signingkey; git config gpg.ssh.defaultKeyCommand 'ssh-add -L'")
    shop.sh(
        "ssh-agent sh -ec 'ssh-add -q ~/ship; git vibe init --verify true; git vibe trust add --role attester ~/ship'"
    )
    assert ship_keys(shop) == [shop.sh("ssh-keygen -lf ~/ship.pub").split()[1]]


def test_looking_for_a_key_makes_no_keyring(uninitialised):
    shop = uninitialised
    shop.sh("git config --global --remove-section gpg; git config --global --unset user.signingkey")
    shop.vibe("init", "--verify", "true")
    assert ship_keys(shop) == [] and not (shop.home / ".gnupg").exists()
