"""The manual's transcripts are what the program prints, and its links lead somewhere."""

import re

import pytest
from support import PYTEST, ROOT, VOCABULARY, Clone
from transcript import play


@pytest.mark.slow
@pytest.mark.parametrize("page", ["concepts", "proof", "ledger", "reports", "delivery", "tasks"])
def test_a_page_plays(tmp_path, page):
    shop = Clone.with_project(tmp_path / "first", verify=PYTEST)
    shop.env["VOCABULARY"] = VOCABULARY
    play(f"docs/{page}.md", shop)


# Stands in for an agent: it forgets the test of `refund`, until it is told.
AGENT = r"""
if grep -q untested_change "$VIBE_BRIEF"; then
    printf 'from shop import refund\n\n\ndef test_refund():\n    assert refund(5) == -5\n' >tests/test_refund.py
else
    tax; tax_test; printf '\n\ndef refund(paid):\n    return -paid\n' >>shop.py
fi
claim completed
"""
CONFIGURE = """
printf 'agents: {claude: {command: [sh, %s/agent.sh], events: text}}\\n' ~ >>.vibe/config.yaml
git commit -qam 'Add an agent'
"""


@pytest.mark.slow
@pytest.mark.parametrize(("page", "verify"), [("README.md", PYTEST), ("docs/tutorial.md", None)])
def test_a_newcomers_page_plays(tmp_path, page, verify):
    shop = Clone.with_project(tmp_path / "first", verify=verify)
    shop.write({shop.home / "agent.sh": VOCABULARY + AGENT, shop.home / "agent-for-the-manual": CONFIGURE})
    shop.sh("git config --global --unset user.signingkey")
    play(page, shop)


@pytest.mark.slow
def test_a_reviewer_needs_nothing_but_git(shop, tmp_path):
    shop.run("echo '# done' >>shop.py; claim completed")
    shop.vibe("ship", "seal", shop.deliver()["run_id"])
    shop.sh("ssh-keygen -q -t ed25519 -N '' -f ~/ci; git vibe trust add --role runner ~/ci.pub")
    reviewer = Clone(tmp_path / "reviewer")
    reviewer.sh(f"git clone -q {shop.publish()} .")
    assert not any("git vibe" in command for command in play("docs/reviewing.md", reviewer))


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
