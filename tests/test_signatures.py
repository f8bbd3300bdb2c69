"""Signatures made and checked in process agree with git and OpenSSH."""

import random

import pytest
from inside import enter, failed_run
from support import GIT3, LEDGER

from vibegit.git.commits import parse_commit
from vibegit.signing import sshsig

VERIFY = "git -c gpg.ssh.allowedSignersFile=$HOME/signers verify-commit"


def signer(raw):
    commit = parse_commit(raw)
    return commit.signature and sshsig.signer(commit.payload, commit.signature)


def test_git_accepts_every_commit_that_we_sign(shop, monkeypatch):
    failed_run(enter(shop, monkeypatch), {"prompt.md": "Größe\n".encode()})
    shop.sh(f"git vibe trust list --allowed-signers >~/signers; {VERIFY} $(git rev-list {LEDGER}); git fsck --strict")


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa -b 2048"])
def test_we_accept_what_git_signs(shop, monkeypatch, kind):
    shop.sh(f"ssh-keygen -q -N '' -f ~/key -t {kind}")
    commit = shop.sh("git -c user.signingkey=$HOME/key commit-tree -S -m Signed HEAD^{tree}")
    raw = enter(shop, monkeypatch).objects.read(commit)
    assert signer(raw) == shop.sh("ssh-keygen -l -f ~/key").split()[1]
    assert not signer(raw.replace(b"Signed", b"signed"))


def test_a_signature_for_another_purpose_is_refused(shop):
    def signed_for(namespace):
        armour = shop.sh(f"printf text | ssh-keygen -q -Y sign -f ~/ship -n {namespace}")
        return sshsig.signer(b"text", f"{armour}\n".encode())

    assert signed_for("git") and not signed_for("file")


def test_no_altered_commit_passes_here_and_fails_in_git(shop, monkeypatch):
    space, chance = enter(shop, monkeypatch), random.Random(1)
    raw = space.objects.read(shop.tip())
    start, end = raw.index(b"\ngpgsig"), raw.index(b"\n\n")
    header = raw[start:end]
    variants = [
        raw[:end] + header + raw[end:],
        raw[:end] + b"\nparent " + b"1" * 40 + raw[end:],
        raw[:end] + b"\n more" + raw[end:],
        raw.replace(b"gpgsig-sha256 ", b"gpgsig ") if GIT3 else raw.replace(b"gpgsig ", b"gpgsig-sha256 "),
        raw[: start + 50] + b"\n " + raw[start + 50 :],  # another line length, which is the same signature
        *(raw[:at] + bytes([raw[at] ^ 1 << chance.randrange(8)]) + raw[at + 1 :] for at in range(len(raw))),
    ]
    accepted = [variant for variant in variants if signer(variant)]
    assert accepted == [variants[4]]
    ids = " ".join(space.objects.write("commit", variant) for variant in accepted)
    shop.sh(f"git vibe trust list --allowed-signers >~/signers; {VERIFY} {ids}")


def test_openssh_reads_the_runner_key_that_we_make(shop):
    assert shop.sh("ssh-keygen -y -f ~/.local/share/git-vibe/runner_key") == " ".join(
        shop.sh("git vibe trust key").split()[:2]
    )


@pytest.mark.parametrize("saved", ["cat", "sed 's/$/\\r/'", "sed 's/^/  /'", 'printf %s "$(cat ~/ship)"'])
def test_we_read_a_key_that_openssh_made_however_it_was_saved(shop, saved):
    public = shop.sh(f"{saved} <~/ship >~/key; VIBE_KEY=~/key git vibe trust key")
    assert public.split()[1] == shop.sh("cat ~/ship.pub").split()[1]


@pytest.mark.parametrize(
    ("made", "cause"),
    [
        ("ssh-keygen -q -t ecdsa -N '' -f ~/key", "not an Ed25519 key"),
        ("head -n 4 ~/ship >~/key", "not a whole OpenSSH private key"),
        ("sed 4d ~/ship >~/key", "not a whole OpenSSH private key"),
        ("cp ~/ship.pub ~/key", "not a whole OpenSSH private key"),
    ],
)
def test_any_other_file_is_refused_with_its_cause(shop, made, cause):
    shop.sh(made)
    assert cause in shop.refusal("trust", "key", env={"VIBE_KEY": str(shop.home / "key")})["message"]
