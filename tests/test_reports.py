"""The report contract, and the YAML reader under it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vibegit.config import report, yaml_text
from vibegit.model.claim import Claim

RUN = "impl-20270102-143005-3fa9c1"
CLEAN = f"---\nrun_id: {RUN}\nagent: claude\nskill: implement\nstatus: completed\n---\n\nCafé prices are fixed.\n"
MISSING, MALFORMED = "report_frontmatter_missing", "report_frontmatter_malformed"


def adding(lines):
    return CLEAN.replace("completed\n", f"completed\n{lines}\n")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff\r\n  \r\n" + CLEAN,
        CLEAN.replace("---\n", "--- \t\n"),
        CLEAN.replace("completed", "'completed'  # all of it"),
        CLEAN.replace("status: ", "Status:\t"),
        CLEAN.replace("run_id", "Run-ID").replace(RUN, RUN.upper()),
        CLEAN.replace("\nagent", "\n\n# who\n\nagent"),
        CLEAN.partition("---\n\n")[0] + "---",
        CLEAN + "\n---\nstatus: failed\n---\n",
        adding("date: 2026-13-45\nproject: 0123456\nfiles: [a.py, {b: no}]"),
        adding("summary: |\n  first\n  ---\n  status: failed"),
        adding("claim_status:"),
        adding("files:\n\xa0\xa0-\xa0a.py").replace(": ", ":\xa0"),
    ],
)
def test_a_report_as_people_save_it_reads_as_a_clean_one(text):
    assert report.read(text.encode(), RUN) == (Claim("completed"), [])


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ("", MISSING, 1),
        ("\n\n# Report\n" + CLEAN, MISSING, 3),
        ("```yaml\n" + CLEAN, MISSING, 1),
        (CLEAN.replace("---\n\n", "\n"), MALFORMED, 1),
        (adding("status: failed"), MALFORMED, 6),
        (adding("STATUS: failed"), MALFORMED, 6),
        (adding("summary: fixed: all of it"), MALFORMED, 6),
        (adding("claim_status:failed\ndate: today"), MALFORMED, 6),
        (adding("summary: 'never closed\ndate: today"), MALFORMED, 6),
        (CLEAN.replace("completed", "! completed"), MALFORMED, 5),
        (adding("summary: *bold*"), MALFORMED, 6),
        (adding("note: \x1b[2J"), MALFORMED, 6),
        (adding("deep: " + "[" * 5000 + "]" * 5000), MALFORMED, 6),
        (CLEAN.replace("completed", "[completed, failed]"), MALFORMED, 5),
        ("---\n- a list\n---\n", MALFORMED, 2),
        (CLEAN.encode("latin-1"), MALFORMED, 8),
        (CLEAN.encode("utf-16"), MALFORMED, 1),
        (CLEAN.replace("claude", "''"), "report_frontmatter_missing_key", 3),
        (CLEAN.replace("status: completed\n", ""), "report_frontmatter_missing_key", 1),
        (CLEAN.replace("3fa9c1", "000000"), "report_frontmatter_mismatch", 2),
        pytest.param(CLEAN + "x" * yaml_text.LIMIT, "report_too_large", 1, id="large"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_an_error_names_its_cause_and_line(text, code, line):
    claim, errors = report.read(text if isinstance(text, bytes) else text.encode(), RUN)
    assert claim is None
    assert [(error.code, error.line) for error in errors] == [(code, line)]


def test_scalars_stay_text():
    claim = report.read(adding("dou_index: 010\nnext_stage: no\nlearned: 12:30").encode()).claim
    assert (claim.open_findings, claim.next_stage, claim.learned) == (10, "no", "12:30")


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("Root cause: the table was stale", None),
        ("`price` is cached; see #12 and # 13", None),
        ('"net" means: before tax', None),
        ("[x] done: {a}", None),
        ("> 3 rows, * and & and ! too", None),
        ("#12 is the cause", None),
        ("Cause: one\n  and more: two", "Cause: one and more: two"),
        ("\n  Cause: one", "Cause: one"),
        ('"Quoted: \\u00e9"  # a comment', "Quoted: é"),
        ("|\n  Cause: one\n\n  two", "Cause: one\n\ntwo"),
        ("\n  - Cause: one\n  - two", "Cause: one; two"),
        ("\n- one\n- two", "one; two"),
    ],
)
def test_learned_is_free_text(written, text):
    claim = report.read(adding(f"learned: {written}\nnext_stage: audit").encode()).claim
    assert (claim.learned, claim.next_stage) == (text or written, "audit")


def test_steering_under_another_key_is_not_taken_for_silence():
    claim = report.read(adding("steering:\n  next_stage: implement").encode()).claim
    assert claim.next_stage == "(nested in steering)"


def test_free_text_hides_no_steering_and_moves_no_line():
    assert report.read(adding("learned: a: b\n  next_stage: implement").encode()).claim is None
    assert report.read(adding("learned: a: b\n  c\nstatus: failed").encode()).errors[0].line == 8


@pytest.mark.parametrize(
    ("lines", "listed", "index"),
    [
        ("findings: [One, Two]\ndou_index: 0", ("One", "Two"), 2),
        (
            "findings:\n- Docs: none for #12\n-\n- {file: a.py, line: 3}",
            ("Docs: none for #12", "(no text)", "file: a.py; line: 3"),
            3,
        ),
        ("findings: []", (), 0),
        ("Findings: None", (), 0),
        ("findings:", (), None),
        ("findings: several\ndou_index: 0", (), None),
        ("findings: {a: b}", (), None),
        ("findings: [" + "a, " * 201 + "]", (), None),
        ("douIndex: 2", (), 2),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_findings_are_counted_and_what_is_not_a_list_counts_as_unknown(lines, listed, index):
    claim = report.read(adding(lines).encode()).claim
    assert (claim.listed, claim.open_findings) == (listed, index)


@pytest.mark.parametrize("opening", ["```markdown\n", "Here it is:\n\n~~~\n", "---\n```yaml\n"])
def test_a_fence_is_named(opening):
    (error,) = report.read(f"{opening}{CLEAN}```\n".encode()).errors
    assert "fence" in error.message and error.line == opening.count("\n")


def test_aliases_cannot_explode():
    levels = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
    assert "expands" in report.read(adding(levels).encode()).errors[0].message


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Z"]), min_size=1, max_size=20))
def test_the_template_is_valid_for_any_agent_and_claims_nothing(name):
    claim, errors = report.read(report.template(RUN, name, name), RUN)
    assert (claim.meaning, errors) == ("partial", [])


NESTED = st.recursive(
    st.text(st.characters(max_codepoint=0xD7FF), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc: #", max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(NESTED)
def test_yaml_reads_what_json_wrote(value):
    assert yaml_text.parse(json.dumps(value)) == value


@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.lists(st.sampled_from([*"\n\r\t\0:-#&*!|>[{'\"%é ", "---"])))
def test_a_damaged_report_gives_a_claim_or_errors_and_never_both(at, length, noise):
    claim, errors = report.read((CLEAN[:at] + "".join(noise) + CLEAN[at + length :]).encode(), RUN)
    assert bool(claim) != bool(errors)
    assert all(error.line >= 1 and error.message for error in errors)


def test_lint_needs_no_ledger_and_judges_each_file(uninitialised):
    uninitialised.write({"good.md": CLEAN, "bad.md": adding("status: failed")})
    assert uninitialised.vibe("lint", "good.md")["files"] == [{"path": "good.md", "errors": []}]
    files = uninitialised.vibe("lint", "good.md", "bad.md", exits=1)["files"]
    assert [[error["code"] for error in each["errors"]] for each in files] == [[], [MALFORMED]]
    assert "bad.md:6" in uninitialised.refused("git vibe lint bad.md")
    assert "absent.md" in uninitialised.refusal("lint", "absent.md")["message"]
