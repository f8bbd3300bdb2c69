"""`verify` names whatever was altered, and nothing altered is believed."""

import zlib

import pytest
from support import GIT3, GOOD, LEDGER, Clone, codes

pytestmark = pytest.mark.slow

# `remake` writes the ledger's tip again, signed by the enrolled runner key, after `edit` has changed its message.
FORGERY = f"""
tip=$(git rev-parse {LEDGER}) tree={LEDGER}^{{tree}} parents="-p {LEDGER}^" key=~/.local/share/git-vibe/runner_key edit=
remake() {{
    git cat-file commit $tip | sed -e '1,/^$/d' -e "$edit" >~/message
    git update-ref {LEDGER} $(git -c user.signingkey=$key commit-tree ${{sign--S}} $parents $tree <~/message)
}}
patch() {{ git update-ref {LEDGER} $(git cat-file commit $tip | sed "$1" | git hash-object -w -t commit --stdin); }}
retree() {{
    tree=$(export GIT_INDEX_FILE=~/index; git read-tree $tip; git update-index "$@"; git write-tree)
}}
"""
OTHER_HASH = "1" * (40 if GIT3 else 64)
TO_F = "s/^n /f /; s/^Bucket: n/Bucket: f/"


def false_claim(shop):
    return shop.run("echo '# done' >>shop.py; claim completed")


def problems(shop):
    return {(each["code"], each["commit"]) for each in shop.vibe("verify", exits=1)["problems"]}


@pytest.mark.parametrize(
    ("deed", "code"),
    [
        (f"patch '{TO_F}'", "bad_signature"),
        ('patch "s/^parent .*/parent $(git rev-parse $tip~2)/"', "bad_signature"),
        ("patch '/^gpgsig/{n;s/U1NI/U1NJ/;}'", "bad_signature"),
        ("sign= remake", "unsigned"),
        (f"edit='{TO_F}' remake", "false_bucket"),
        ("edit='s/^Event: proved/Signer: anyone/' remake", "false_trailers"),
        ('edit=\'s/"proved"/"blessed"/\' remake', "malformed"),
        ('edit="s/$(git rev-parse $tip~1)/$(git rev-parse $tip~2)/" remake', "bad_predecessor"),
        (f'edit="/proof.json/s/[0-9a-f]\\{{40,\\}}/{OTHER_HASH}/" remake', "malformed"),
        ('parents="-p $tip~1 -p $tip~2" remake', "bad_parents"),
        ("retree --cacheinfo 100644,$(echo Fine | git hash-object -w --stdin),$report; remake", "bad_tree"),
        ("retree --force-remove $report; remake", "bad_tree"),
    ],
)
def test_an_altered_verdict_is_named_and_not_believed(prepared, deed, code):
    shop, run = prepared(false_claim)
    original = shop.tip()
    shop.sh(f"{FORGERY}\nreport={run['report_path']}; {deed}")
    assert problems(shop) == {(code, shop.tip()), ("rewound", original)}
    summary = shop.vibe("settlements")
    assert (summary["counts"]["f"], summary["integrity"]["ok"]) == (0, False)


def test_a_report_altered_on_disk_is_named(shop):
    run = shop.run("claim failed")
    blob = shop.sh(f"git rev-parse {LEDGER}:{run['report_path']}")
    loose = shop.path / ".git/objects" / blob[:2] / blob[2:]
    loose.chmod(0o644)
    loose.write_bytes(zlib.compress(zlib.decompress(loose.read_bytes()).replace(b"failed", b"done  ")))
    assert problems(shop) == {("bad_file", run["history"][1]["commit"])}


def test_a_stranger_cannot_shadow_a_report(shop):
    run = shop.run("claim failed")
    ended = run["history"][1]["commit"]
    shop.sh(f"git update-ref {LEDGER} {ended}; git update-ref -d refs/vibe/seen; ssh-keygen -q -t ed25519 -N '' -f ~/x")
    shop.sh(f"{FORGERY}\nkey=~/x remake")
    assert problems(shop) == {("path_taken", shop.tip())}


def test_replace_refs_and_grafts_hide_nothing(shop):
    good, forged = shop.tip(), shop.forge()
    shop.run(GOOD)
    shop.sh(f"git replace {forged} {good}; mkdir -p .git/info; echo $(git rev-parse {LEDGER}) {good} >.git/info/grafts")
    assert problems(shop) == {("unsigned", forged)}


def test_a_fault_jams_nothing_and_only_a_fault_can_be_disowned(shop):
    forged = shop.forge()
    run = shop.run(GOOD)
    assert run["bucket"] == "f" and "verify" in shop.exec("git", "vibe", "settlements", "list").stderr
    assert shop.refusal("trust", "disown", shop.tip(), "--reason", "I regret it.")["code"] == "not_a_fault"
    shop.vibe("trust", "disown", forged[:10], "--reason", "Written by hand.")
    assert shop.vibe("verify")["ok"] and shop.tally() == (1, 0, 0)


def test_a_rewind_is_noticed_and_the_next_write_joins_it_back(shop):
    before = shop.tip()
    shop.run("exit 1")
    lost = shop.tip()
    shop.sh(f"git update-ref {LEDGER} {before}")
    assert problems(shop) == {("rewound", lost)}
    assert not shop.vibe("settlements")["integrity"]["ok"]
    shop.run(GOOD)
    assert shop.tally() == (1, 1, 0) and shop.vibe("verify")["ok"]


@pytest.mark.parametrize("witness", ["remote", "seal"])
def test_a_rewind_is_noticed_without_this_clones_memory(shop, witness):
    before = shop.tip()
    run = shop.deliver()
    if witness == "remote":
        shop.publish()
    else:
        shop.vibe("ship", "seal", run["run_id"])
    shop.sh(f"git update-ref {LEDGER} {before}; git update-ref -d refs/vibe/seen; rm -r .git/vibe")
    assert "rewound" in codes(shop.vibe("verify", exits=1))


def test_a_deleted_ledger_is_noticed_and_restored(shop):
    shop.run(GOOD)
    shop.sh(f"git update-ref -d {LEDGER}")
    assert codes(shop.vibe("verify", exits=1)) == {"rewound"}
    shop.sh(shop.refusal("settlements")["hint"].removeprefix("restore it: "))
    assert shop.tally() == (1, 0, 0)


def test_another_root_is_never_believed(shop, tmp_path):
    other = Clone.with_project(tmp_path / "other")
    root = other.tip()
    other.run(GOOD)
    shop.sh(f"git fetch -q {other.path} +{LEDGER}:{LEDGER}; git update-ref -d refs/vibe/seen")
    assert problems(shop) == {("rerooted", root)}
    assert shop.refusal("settlements")["code"] == "ledger_rerooted"


def test_a_history_merged_in_from_another_root_counts_for_nothing(shop, tmp_path):
    other = Clone.with_project(tmp_path / "other")
    other.run(GOOD)
    shop.sh(f"git fetch -q {other.path} {LEDGER}")
    shop.sh(f"git update-ref {LEDGER} $(git commit-tree -m Join -p FETCH_HEAD -p {LEDGER} FETCH_HEAD^{{tree}})")
    assert ("foreign_history", other.tip()) in problems(shop)
    assert shop.tally() == (0, 0, 0)


def test_an_event_of_a_later_format_is_no_fault_and_no_f(shop):
    run = shop.run(GOOD)
    shop.vibe("review", run["run_id"], "--note", "Seen.")
    shop.sh(f'{FORGERY}\nedit=\'s/"format": 2/"format": 99/\' remake; git update-ref -d refs/vibe/seen')
    assert (shop.inspect(run)["reason"], shop.vibe("verify")["ok"]) == ("unsupported", True)
    assert shop.refusal("review", run["run_id"], "--note", "Again.")["code"] == "unsupported"
    assert shop.run(GOOD)["bucket"] == "f"


def test_a_seal_event_that_a_runner_signed_is_a_fault(prepared):
    shop, run = prepared(Clone.deliver_and_seal)
    shop.sh(f"{FORGERY}\nremake; git update-ref -d refs/vibe/seen")
    assert {code for code, _ in problems(shop)} == {"not_authorised", "seal_unrecorded"}
    assert shop.inspect(run)["delivery"] == "delivered"


def test_a_seal_whose_tag_was_edited_is_a_fault(prepared):
    shop, run = prepared(Clone.deliver_and_seal)
    shop.sh(f"{FORGERY}\nkey=~/ship edit='s/python -S/true #/' remake; git update-ref -d refs/vibe/seen")
    assert ("bad_seal_signature", shop.tip()) in problems(shop)
    assert shop.inspect(run)["seal"] is None
