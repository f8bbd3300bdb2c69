"""The configuration as people really write it, and what `init` does to it."""

import re

import pytest
from msgspec.structs import replace
from support import ROOT
from transcript import play

from vibegit.config import config_file
from vibegit.model.config import Config, Permissions
from vibegit.model.errors import Refusal
from vibegit.model.proof import Terms

CLEAN = """\
agent: mine
agents:
  mine:
    command: [my-agent, --headless]
  claude:
    args: [--model, opus]
proof:
  verify: make test-café
  link: [.venv]
  known_failures: [tests.test_old::test_old]
  parallel: true
"""
ROOT_ID = "0123456789" * 4


def read(text):
    return config_file.read(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "---\n# ours\n\n" + CLEAN.replace("\n", "  \n\n").rstrip(),
        CLEAN.replace("  ", "\xa0\xa0"),
        CLEAN.replace("verify", "Verify").replace("known_f", "Known-F").replace("true", "Yes").replace("cl", "Cl"),
        CLEAN.replace("[.venv]", "./.venv/").replace("[--model, opus]", "--model 'opus'"),
        CLEAN.replace("\n    command: [my-agent, --headless]", " my-agent --headless"),
        CLEAN + '  setup: ""\n  junit:\ndeliver:\n',
    ],
)
def test_other_spellings_mean_the_same(text):
    assert read(text) == read(CLEAN)


def test_what_is_opened_to_jobs():
    found = read("sandbox: {network: yes, read: ~/.aws, write: [/a, b], sockets: /run/db}\npass_env: TOKEN")
    assert found.permissions == Permissions(
        network=True, read=("~/.aws",), write=("/a", "b"), sockets=("/run/db",), pass_env=("TOKEN",)
    )


def test_values_stay_as_they_were_typed():
    found = read(f"ledger: {ROOT_ID}\nagent: no\nagents: {{no: [run, 007, ' a ', '']}}\nproof: {{verify: true}}")
    assert (found.ledger, found.agent, found.terms.verify) == (ROOT_ID, "no", "true")
    assert found.agents["no"].command == ("run", "007", " a ", "")
    assert read("proof:\n  verify: grep -q '“a\xa0b”' page").terms.verify == "grep -q '“a\xa0b”' page"
    assert read("") == read("# nothing yet\n") == Config()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("proof:\n  verfy: a", "line 2: proof: unknown key 'verfy'; did you mean 'verify'?"),
        ("proof:\nverify: a", "line 2: unknown key 'verify'; indent it under `proof:`"),
        ("agent: a\nagent: b", "line 2: the key 'agent' is given twice"),
        ("proof:\n\tverify: a", "indent with spaces"),
        ("proof: pytest", "proof: expected `key: value` lines"),
        ("proof:\n  verify: ! grep -q TODO notes", "put quotes around"),
        ("proof:\n  verify: “pytest -q”", "line 2: proof.verify: it holds the typographic quote “"),
        ("proof:\n  verify: pytest\xa0-q", "it holds a no-break space"),
        ('proof: {setup: "a\\0"}', "it holds a NUL character"),
        ("proof: {timeout: 0}", "greater than 0"),
        ("proof: {timeout: .nan}", "proof.timeout"),
        ("proof: {link: ../up}", "'../up' is not a path inside the repository"),
        ("proof: {controls: ['']}", "is not a command"),
        ("proof: {mutants: -1}", "greater than or equal to 0"),
        ("proof: {mutants: 1001}", "less than or equal to 1000"),
        ("network: true", "indent it under `sandbox:`"),
        ("sandbox: {read: ['']}", "is not a path"),
        ("sandbox: off", "sandbox: expected `key: value` lines"),
        ("ledger: abc123", "is not the full id of a commit"),
        ("pass_env: A, B", "'A, B' is not the name of one variable"),
        ("agents: {cluade: {args: -x}}", "'cluade' needs a `command`"),
        ("agents: {mine: ''}", "it names no program"),
        ("agents: {mine: a | tee log}", "no shell reads this"),
        ("agents: {mine: MODEL=x a}", "set variables under `env`"),
        ("agents: {mine: [a, {brief}]}", "put quotes around a word that holds braces"),
        ("agents: {mine: {command: a, events: json}}", "'codex'"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(Refusal, match=re.escape(cause)):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "---\n",
        CLEAN,
        "\ufeffledger: " + "a" * 40 + "\r\nproof:\r\n  verify: a  # kept\r\n",
        "proof:  # kept\nagent: a",
        "Proof:\n    Verify: |\n      a\n\n      b\n    # kept\n    timeout: 3\n",
        "proof:\n  link:\n  - a\n  - b\n  # kept\n  setup: c\nagents:\n  verify:\n    command: a\n",
        "proof: {verify: a, parallel: true}",
        '{"agent": "a"}',
        "---\n  agent: a\t# kept\n...\n",
        "agents:\n  a: &one {command: x}\n  b: *one\n",
    ],
)
def test_init_sets_its_keys_and_keeps_the_rest(text):
    wanted = {"verify": "make test  # a: [b]", "link": ("x y", "null")}
    before, after = read(text), config_file.with_ledger(config_file.with_proof(text, Terms(**wanted)), ROOT_ID)
    assert read(after) == replace(before, ledger=ROOT_ID, terms=replace(before.terms, **wanted))
    assert after.count("# kept") == text.count("# kept")
    assert after.count("\r\n") == (after.count("\n") if "\r" in text else 0)


def test_init_does_not_edit_through_an_alias():
    with pytest.raises(Refusal, match="shares its value"):
        config_file.with_proof("proof:\n  verify: &both make\n  setup: *both\n", Terms(verify="pytest"))


def test_broken_configuration_starts_nothing_and_hides_no_record(shop):
    shop.write({".vibe/config.yaml": b"agent: caf\xe9\n"})
    error = shop.refusal("run", "--", "true")
    assert (error["code"], error["message"]) == ("bad_config", ".vibe/config.yaml: line 1: the file is not UTF-8")
    assert shop.tally() == (0, 0, 0)


@pytest.mark.parametrize("page", ["configuration.md", "agents.md"])
def test_the_manuals_examples_are_valid(page):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert examples and all(read(example) != read("") for example in examples)


def test_the_manual_has_every_key():
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("configuration.md", "agents.md"))
    forms = (config_file._Config, config_file._Proof, config_file._Sandbox, config_file._Deliver, config_file._Agent)
    assert not [key for form in forms for key in form.model_fields if not re.search(rf"`(\w+\.)?{key}[`.]", manual)]


@pytest.mark.parametrize("page", ["configuration.md", "agents.md"])
def test_a_page_plays(shop, page):
    assert play(f"docs/{page}", shop)
