"""Who is believed, through real keys and clones."""

import pytest
from support import CHECK, GOOD, Clone


@pytest.fixture
def stranger(shop, tmp_path):
    return Clone.of(shop.publish(), tmp_path / "stranger")


def exchange(*clones):
    for clone in (*clones, *clones[:-1]):
        clone.vibe("sync")


def roles(clone):
    return sorted((key["owner"], *key["roles"]) for key in clone.vibe("trust", "list")["keys"] if not key["revoked"])


def test_a_stranger_works_at_once_and_counts_once_enrolled(shop, stranger):
    ours = shop.run("tax")
    exchange(shop, stranger)
    theirs = stranger.run(GOOD, "--verify", f"touch ~/ran; {CHECK}")
    stranger.exec("git", "vibe", "review", ours["run_id"], "--note", "Nothing to see.")
    exchange(stranger, shop)
    assert shop.inspect(theirs)["reason"] == "untrusted_signer" and not shop.inspect(ours)["reviewed"]
    assert shop.vibe("verify")["ok"]
    for verb in ("prove", "deliver"):
        assert shop.refusal(verb, theirs["run_id"])["code"] == "untrusted_signer"
    assert not (shop.home / "ran").exists()
    shop.enrol(stranger)
    assert shop.tally() == (1, 0, 1)
    assert shop.sh(f"git notes --ref=vibe show {theirs['result']}").startswith("f ")


def test_a_stranger_cannot_change_trust(shop, stranger):
    assert stranger.refusal("trust", "add", "--role", "ship", "~/ship.pub")["code"] == "not_authorised"
    assert stranger.refusal("trust", "revoke", f"{shop.signing_key}.pub")["code"] == "not_authorised"


def test_the_founder_changes_trust_only_until_there_is_a_ship_key(uninitialised):
    shop = uninitialised
    shop.sh(
        "git config --global --unset user.signingkey; git vibe init --verify true; git vibe trust key >~/runner.pub"
    )
    shop.sh("ssh-keygen -q -t ed25519 -N '' -C spare -f ~/spare")
    assert shop.refusal("trust", "add", "--role", "ship", "~/runner.pub")["code"] == "role_conflict"
    shop.vibe("trust", "add", "--role", "ship", "~/ship.pub")
    assert shop.refusal("trust", "add", "--role", "ship", "~/spare.pub")["code"] == "no_signing_key"
    shop.sh("git config user.signingkey ~/ship.pub")
    assert shop.refusal("trust", "add", "--role", "runner", "~/ship.pub")["code"] == "role_conflict"
    assert shop.refusal("trust", "revoke", "~/ship.pub")["code"] == "last_ship_key"
    shop.sh("git vibe trust add --role ship ~/spare.pub; git vibe trust revoke ~/ship.pub")
    assert roles(shop) == [("first@example.test", "runner"), ("spare", "ship")] and shop.vibe("verify")["ok"]


@pytest.mark.optional
def test_a_revoked_keys_grants_count_only_if_the_revocation_follows_them(shop, stranger):
    shop.vibe("trust", "add", "--role", "ship", f"{stranger.signing_key}.pub")
    exchange(shop, stranger)
    shop.vibe("trust", "revoke", f"{stranger.signing_key}.pub")
    expected = roles(shop)
    stranger.enrol(stranger)
    stranger.vibe("trust", "revoke", f"{shop.signing_key}.pub")
    assert stranger.run(GOOD)["bucket"] == "f"
    exchange(stranger, shop)
    assert roles(shop) == roles(stranger) == expected
    assert shop.tally() == stranger.tally() == (0, 0, 1) and shop.vibe("verify")["ok"]


@pytest.mark.parametrize(
    "saved", ["\ufeff{}\r\n", "\n\n  {}  \n\n", "# from the laptop\n{}", "{} with a longer comment, café"]
)
def test_a_key_file_is_read_as_people_save_it(shop, saved):
    line = shop.sh("ssh-keygen -q -t ed25519 -N '' -C spare -f ~/spare; cat ~/spare.pub")
    shop.write({"key.txt": saved.format(line)})
    keys = shop.vibe("trust", "add", "--role", "runner", "key.txt")["keys"]
    assert keys[-1]["id"] == shop.sh("ssh-keygen -lf ~/spare.pub").split()[1]


def test_what_is_not_one_public_key_is_refused(shop):
    shop.sh("cat ~/ship.pub ~/ship.pub >two; cut -c-40 ~/ship.pub >cut; mkdir folder")
    for name in ("two", "cut", "README.md", "absent.pub", "folder"):
        assert name in shop.refusal("trust", "add", "--role", "runner", name)["message"]


def test_a_key_for_ci_is_named_by_the_environment(shop):
    shop.sh("ssh-keygen -q -t ed25519 -N '' -f ~/ci; ssh-keygen -q -t ed25519 -N secret -f ~/locked")
    shop.vibe("trust", "add", "--role", "runner", "~/ci.pub")
    run = shop.run(f'test -z "$VIBE_KEY" || exit; {GOOD}', env={"VIBE_KEY": str(shop.home / "ci")})
    assert (run["bucket"], run["signer"]) == ("f", shop.sh("ssh-keygen -lf ~/ci.pub").split()[1])
    assert "passphrase" in shop.refusal("trust", "key", env={"VIBE_KEY": str(shop.home / "locked")})["message"]
