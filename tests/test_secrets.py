"""Nothing that looks like a secret enters a chain that cannot be cleaned."""

import pytest
from support import GOOD, TOKEN

from vibegit.config import dotenv
from vibegit.ledger.masking import masked
from vibegit.model.events import Base
from vibegit.model.secrets import MASK, Secrets

KEY = "-----BEGIN OPENSSH " + "PRIVATE KEY-----\nb3BlbnNzaA==\n-----END OPENSSH PRIVATE KEY-----"
SECRETS = Secrets({
    "DEPLOY_TOKEN": "correct-horse", "db_password": "battery staple", "SHORT_TOKEN": "abc",
    "MAX_TOKENS": "10000000", "TOKEN_FILE": "/run/token", "PWD": "/home/dev/shop", "GIT_AUTHOR_NAME": "A Developer",
    "POSTGRES_PASSWORD": "postgres",
})  # fmt: skip


@pytest.mark.parametrize(
    "secret", [TOKEN, KEY, "sk-ant-" + "x" * 30, "AKIA" + "Q" * 16, "correct-horse", "battery staple"]
)
def test_a_secret_is_masked(secret):
    assert SECRETS.mask(f"it was ({secret}) all along") == f"it was ({MASK}) all along"
    assert secret not in SECRETS.found_in(secret)[secret]
    assert secret.encode() not in SECRETS.mask_bytes(secret.encode("utf-16")).replace(b"\0", b"")


@pytest.mark.parametrize(
    "token",
    ["ghs_4242_eyJ" + "h" * 20 + ".eyJ" + "p" * 40 + ".s-g_n", "sk-or-v1-" + "0f" * 32, "sk-svcacct-" + "k_-" * 30],
)
def test_a_token_is_masked_whole_and_wherever_it_was_cut(token):
    assert SECRETS.mask(token) == MASK
    assert {SECRETS.mask(f"id {token[:length]}…") for length in range(12, len(token))} == {f"id {MASK}…"}


def test_a_field_that_nobody_has_listed_is_masked():
    class Later(Base, frozen=True):
        command: str
        by_name: dict[str, tuple[str, ...]]

    assert masked(Later(command=TOKEN, by_name={"a": (TOKEN,)}), SECRETS) == Later(MASK, {"a": (MASK,)})


@pytest.mark.parametrize("before", ["\x1b[31m", "line\\n", "KEY="])
def test_a_token_is_found_in_a_programs_output(before):
    assert SECRETS.mask(before + TOKEN) == before + MASK


def test_a_url_loses_its_password_alone():
    assert SECRETS.mask("postgres://app:hunter2hunter2@db/shop") == f"postgres://app:{MASK}@db/shop"


@pytest.mark.parametrize(
    "text",
    [
        "abc",
        "10000000",
        "/run/token",
        "/home/dev/shop",
        "A Developer",
        "task-" + "x" * 30,
        "https://a:$PASSWORD@b",
        "f" * 40,
        "move it to postgres",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert (SECRETS.mask(text), SECRETS.found_in(text)) == (text, {})


@pytest.mark.parametrize(
    ("name", "is_private"),
    [(".env.example", False), (".env.test", False), (".env.test.local", True), (".env.ci", True)],
)
def test_only_a_shared_env_file_makes_a_value_a_default(shop, name, is_private):
    shop.write({".gitignore": ".env.ci\n"} | dict.fromkeys((".env", name), "API_TOKEN=correct-horse\n"))
    assert (("API_TOKEN", "correct-horse") in dotenv.private_variables(shop.path)) == is_private


def test_no_object_that_a_run_publishes_holds_one(shop):
    env = {"DEPLOY_TOKEN": "correct-horse"}
    script = f'{GOOD} "learned: $DEPLOY_TOKEN"; echo "{TOKEN} $DEPLOY_TOKEN" | tee -a "$VIBE_REPORT"'
    run = shop.run(script, "-p", f"Use {TOKEN}", env=env)
    failed = shop.run(GOOD, "--verify", "echo $DEPLOY_TOKEN; false", env=env)
    shop.vibe("review", failed["run_id"], "--note", "it needs correct-horse", env=env)
    everything = shop.sh("git log -p --text --all")
    assert run["bucket"] == "f" and MASK in everything
    assert TOKEN not in everything and "correct-horse" not in everything


def test_what_a_failing_test_prints_is_shown_here_and_recorded_nowhere(shop):
    shop.commit({".gitignore": "__pycache__/\n.env\n"})
    shop.write({"db/.env": "DB_PASSWORD=battery-staple\n"})
    options = ("--link", "db/.env", "--verify", "cat db/.env shop.py; test ! -e broken")
    run = shop.run('touch broken; claim completed; cat db/.env >>"$VIBE_REPORT"', *options)
    for view in (run, shop.inspect(run)):
        assert "return sum(items)" in view["findings"][0]["message"] and "battery-staple" not in str(view)
    recorded = shop.sh("git log -p refs/vibe/ledger")
    assert "the verifier exited 1" in recorded
    assert "return sum(items)" not in recorded and "battery-staple" not in recorded


def test_a_contract_that_holds_one_is_refused(shop):
    before = shop.tip()
    error = shop.refusal("run", "--verify", f"curl -u {TOKEN}", "--", "true")
    assert (error["code"], shop.tip()) == ("secret_in_contract", before)
    assert TOKEN not in str(error)
