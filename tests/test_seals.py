"""Seals are signed with the user's own set-up, and only for work that is proven and delivered now."""

import pytest
from support import CHECK, GOOD, LEDGER, Clone, codes
from terminal import on_terminal

pytestmark = pytest.mark.slow

SIGNERS = "git vibe trust list --allowed-signers >~/signers; git config gpg.ssh.allowedSignersFile ~/signers"


def seal(shop, run):
    return shop.vibe("ship", "seal", run["run_id"])


def refusal(shop, run):
    error = shop.refusal("ship", "seal", run["run_id"])
    assert shop.sh("git tag -l 'seal/*'") == ""
    return error


@pytest.fixture
def gpg_user(with_keyring):
    with_keyring.sh("""
        gpg --batch --quiet --passphrase '' --quick-generate-key 'Ship <ship@example.test>' ed25519 cert never
        key=$(gpg --with-colons --list-keys | grep ^fpr | cut -d: -f10)
        gpg --batch --quiet --passphrase '' --quick-add-key $key ed25519 sign never
        git config gpg.format openpgp; git config user.signingkey $key
    """)
    return with_keyring


def test_a_seal_binds_the_run_and_git_verifies_it(shop):
    shop.sh("git tag -a v1 -m One")
    run = shop.run(GOOD)
    shop.vibe("prove", run["run_id"], "--verify", f"{CHECK} && true", "--reason", "Stricter.")
    shop.land(run)
    shop.vibe("deliver", run["run_id"])
    tag = seal(shop, run)["seal"]
    text = shop.sh(f"{SIGNERS}; git verify-commit $(git rev-list {LEDGER}); git tag -v {tag}")
    main, ledger = shop.sh(f"git rev-parse main {LEDGER}~1").split()
    for line in (f"Result: {run['result']}", "Target: main", f"Delivered: {main}", f"Ledger: {ledger}", "(Stricter.)"):
        assert line in text
    assert shop.sh(f"git rev-parse {tag}^{{commit}}^@; git diff main {tag}") == main
    assert shop.sh("git describe --tags main").startswith("v1-")
    assert shop.refusal("ship", "seal", run["run_id"])["code"] == "already_sealed"


def test_a_gpg_key_seals_and_replay_needs_no_keyring(gpg_user):
    gpg_user.vibe("init", "--verify", CHECK)
    gpg_user.commit()
    gpg_user.sh(f"git tag -v {seal(gpg_user, gpg_user.deliver())['seal']}; git verify-commit {LEDGER}")
    gpg_user.vibe("trust", "add", "--role", "attester", "~/ship.pub")
    assert gpg_user.vibe("verify", env={"GNUPGHOME": "/nowhere"})["ok"]


def test_a_gpg_key_is_named_by_its_fingerprint_as_gpg_prints_it(gpg_user):
    shop = gpg_user
    printed = shop.sh("gpg --fingerprint | grep -m1 '^  *[0-9A-F]'")
    shop.sh("git -c user.signingkey= vibe init --verify true")
    shop.vibe("trust", "add", "--role", "ship", printed)
    shop.vibe("trust", "add", "--role", "ship", "~/ship.pub")
    shop.sh("git config gpg.format ssh; git config user.signingkey ~/ship")
    keys = shop.vibe("trust", "revoke", printed.lower(), env={"GNUPGHOME": "/nowhere"})["keys"]
    assert [key["id"] for key in keys if key["revoked"]] == [printed.replace(" ", "")]
    assert shop.vibe("verify")["ok"]


@pytest.mark.optional
@pytest.mark.parametrize("kind", ["rsa", "ecdsa"])
def test_other_kinds_of_ssh_key_seal(uninitialised, kind):
    shop = uninitialised
    shop.sh(f"ssh-keygen -q -t {kind} -N '' -f ~/{kind}; git config user.signingkey ~/{kind}")
    shop.vibe("init", "--verify", CHECK)
    shop.commit()
    shop.sh(f"{SIGNERS}; git tag -v {seal(shop, shop.deliver())['seal']}")
    assert shop.vibe("verify")["ok"]


def test_without_a_key_the_refusal_gives_the_commands_that_set_one_up(uninitialised):
    shop = uninitialised
    shop.sh("git config --global --unset user.signingkey; git config --global --unset gpg.format")
    shop.vibe("init", "--verify", CHECK)
    shop.commit()
    run = shop.deliver()
    commands = refusal(shop, run)["hint"].splitlines()[1:]
    shop.sh("\n".join(commands).replace("ssh-keygen", "ssh-keygen -q -N ''"))
    assert seal(shop, run)["delivery"] == "sealed"


def test_a_passphrase_is_asked_for_on_the_terminal(prepared):
    shop, run = prepared(Clone.deliver)
    shop.sh("ssh-keygen -q -p -N 'open sesame' -f ~/ship")
    with on_terminal(shop, "git", "vibe", "ship", "seal", run["run_id"], env={"DISPLAY": ":99"}) as screen:
        for _ in ("the tag", "the event"):
            screen.read(until="passphrase")
            screen.type("open sesame\n")
        assert "sealed on main" in screen.read()


def test_a_key_that_cannot_sign_seals_nothing(prepared):
    shop, run = prepared(Clone.deliver)
    shop.sh("rm ~/ship")
    assert refusal(shop, run)["code"] == "cannot_sign"
    assert shop.inspect(run)["delivery"] == "delivered"


def test_only_a_ship_key_seals(prepared):
    shop, run = prepared(Clone.deliver)
    shop.sh("ssh-keygen -q -t ed25519 -N '' -f ~/other; git vibe trust add --role attester ~/other.pub")
    shop.sh("git config user.signingkey ~/other.pub")
    assert refusal(shop, run)["code"] == "not_authorised"


def test_a_seal_rests_on_nothing_that_was_found_before(tmp_path):
    shop = Clone.with_project(tmp_path / "first", verify=f"test ! -e ~/broken && {CHECK}")
    reverted, flaky = shop.run(GOOD), shop.deliver()
    assert refusal(shop, reverted)["code"] == "not_delivered"
    shop.vibe("deliver", reverted["run_id"])
    shop.sh("touch ~/broken")
    assert refusal(shop, flaky)["code"] == "not_proven"
    shop.sh("rm ~/broken; git revert --no-edit HEAD")
    assert refusal(shop, reverted)["code"] == "not_delivered"
    assert shop.tally() == (0, 0, 2)


def test_a_faulty_ledger_is_not_sealed(prepared):
    shop, run = prepared(Clone.deliver)
    shop.forge()
    assert refusal(shop, run)["code"] == "ledger_faulty"


def test_a_tag_in_the_way_is_not_taken_for_the_seal(prepared):
    shop, run = prepared(Clone.deliver)
    shop.sh(f"git tag -s -m Sealed seal/{run['run_id']}")
    assert shop.refusal("ship", "seal", run["run_id"])["code"] == "ledger_faulty"
    assert (shop.inspect(run)["seal"], codes(shop.vibe("verify", exits=1))) == (None, {"seal_unrecorded"})


def test_a_tag_called_seal_is_refused_before_anything_is_recorded(prepared):
    shop, run = prepared(Clone.deliver)
    shop.sh("git tag seal")
    assert (refusal(shop, run)["code"], shop.inspect(run)["seal"]) == ("tag_in_the_way", None)


def test_a_lost_or_moved_tag_is_reported_and_restored(prepared):
    shop, run = prepared(Clone.deliver_and_seal)
    tag = run["seal"]
    original, event = shop.sh(f"git rev-parse {tag}"), shop.tip()
    for damage, code in ((f"git tag -f -s -m Mine {tag} main", "seal_moved"), (f"git tag -d {tag}", "seal_missing")):
        shop.sh(damage)
        assert [(each["code"], each["commit"]) for each in shop.vibe("verify", exits=1)["problems"]] == [(code, event)]
    shop.sh("git gc -q --prune=now; git vibe gc")
    assert shop.sh(f"git rev-parse {tag}") == original and shop.vibe("verify")["ok"]


def test_a_revert_invalidates_sealed_work_too(prepared):
    shop, run = prepared(Clone.deliver_and_seal)
    shop.sh("git revert --no-edit HEAD")
    assert shop.vibe("deliver", run["run_id"], exits=1)["delivery"] == "invalidated"
    assert shop.vibe("verify")["ok"]
