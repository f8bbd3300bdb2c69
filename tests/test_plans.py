"""Manifests, specs and dates, as people write them and as they get them wrong."""

import time
from datetime import datetime
from decimal import Decimal

import pytest
from paper import refused
from support import ROOT

from vibegit.config import dates, manifest, spec

NOW = datetime.fromisoformat("2027-03-10T12:00Z").timestamp()
STAGES = "stages:\n- {id: fix, phase: write}\n"
SPEC = "objective: Exact halves\ncriteria:\n- {id: tests, shell: make test}\n- {id: docs, file_exists: README.md}\n"


@pytest.fixture(autouse=True)
def in_warsaw():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "given.yaml").write_bytes(text.encode())
        return tmp_path / "given.yaml"

    return save


def cause(read, *args, **more):
    return refused(read, *args, **more).message


@pytest.mark.parametrize(
    "path",
    [*sorted(manifest.BUILT_IN.glob("*.yaml")), *sorted(ROOT.glob("contrib/manifests/*"))],
    ids=lambda path: path.name,
)
def test_the_manifests_that_we_ship_are_valid_and_brief_every_stage(path):
    plan = manifest.read(path)
    assert plan.name == path.stem
    assert all("Your report must" in stage.brief for stage in plan.stages)
    writes = [position for position, stage in enumerate(plan.stages) if stage.phase == "write"]
    assert not writes or writes[-1] < plan.order.index("audit") < plan.order.index("dou")


def test_a_manifest_is_read_as_people_save_it(saved):
    written = (
        "\ufeffName: Hot fix\r\nControls: [Force_Audit, approve]\r\nStages:\r\n- {ID: Fix, phase: WRITE, fallback: FIX}"
    )
    plan = manifest.read(saved(written))
    assert (plan.name, plan.controls, plan.stage("fix").fallback) == ("Hot fix", ("force-audit", "approve"), "fix")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "stages: it is required"),
        ("stages: []", "at least 1"),
        (STAGES + "- {id: look, phase: think}", "line 3: stages 'look'.phase"),
        (STAGES + "- {id: look}", "stages 'look'.phase: it is required"),
        (STAGES + "- {phase: read}", "stages #2.id"),
        (STAGES + "- {id: look, phase: read, fallbak: fix}", "did you mean 'fallback'"),
        (STAGES + "- {id: look, phase: read, fallback: nowhere}", "stage 'look' falls back to 'nowhere'"),
        (STAGES + "- {id: Fix, phase: read}", "stage 'fix' is listed twice"),
        (STAGES + "- {id: audit, phase: write}", "stage 'audit' judges the last write"),
        (STAGES + "- {id: audit., phase: read}", "must end in a letter"),
        (STAGES + "- {id: ../up, phase: read}", "is not a name"),
        (STAGES + "controls: [approve, explode]", "not 'explode'"),
        (STAGES + "stages: []", "given twice"),
    ],
)
def test_a_bad_manifest_is_refused_with_the_stage_and_the_cause(saved, text, words):
    assert words in cause(manifest.read, saved(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("criteria: []", "objective: it is required"),
        (SPEC + "evidense: cited", "did you mean 'evidence'"),
        (SPEC + "evidence: certain", "not 'certain'"),
        (SPEC + "- {id: vibes, feeling: good}", "unknown key 'feeling'"),
        (SPEC + "- {id: bare}", "criteria 'bare': a criterion takes exactly one"),
        (SPEC + "- {id: both, shell: make, receipt: Signed}", "exactly one"),
        (SPEC + "- {id: tests, shell: make test}", "'tests' is listed twice"),
        (SPEC + "- {id: up, file_exists: docs/../../x}", "not a path inside the repository"),
        (SPEC + "- {id: up, file_contains: {path: /etc/hosts, text: x}}", "not a path inside the repository"),
        (SPEC + "- {id: pasted, shell: make\xa0docs}", "no-break space"),
        (SPEC + "- {id: ran, run: merged}", "not 'merged'"),
        (SPEC + "budget: {usd: -5}", "budget.usd"),
        (SPEC + "budget: {usd: -$5}", "budget.usd"),
        (SPEC + "budget: {usd: NaN}", "budget.usd"),
        (SPEC + "budget:\n  usd: 1,500", "ambiguous"),
        (SPEC + "budget: {episodes: -1}", "budget.episodes"),
        (SPEC + "stall_limit: 0", "stall_limit"),
        (SPEC + "expires_at: 2027-13-45", "line 5: expires_at: '2027-13-45' is not a date"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(saved, text, words):
    assert words in cause(spec.read, saved(text))


@pytest.mark.parametrize("amount", ["2.50", "$2.50", "'2.5'", "2.5 USD", "USD 2.50", "US$2.50"])
def test_money_is_read_exactly(saved, amount):
    read = spec.read(saved(f"{SPEC}budget: {{usd: {amount}}}"))
    assert (read.budget_usd, read.budget_episodes) == (Decimal("2.5"), 10)


def test_an_amendment_changes_only_what_it_names(saved):
    before = spec.read(saved(SPEC + "budget: {usd: 5}\nexpires_at: 2027-06-01"))
    assert before.expires_at == datetime.fromisoformat("2027-06-01T23:59:59+02:00").timestamp()
    for start in (SPEC, "criteria:\n"):
        after = spec.amend(
            before, saved(start + "- {id: new, receipt: Signed}\nbudget: {episodes: 20}\nexpires_at: never")
        )
        assert [each.id for each in after.criteria] == ["tests", "docs", "new"]
        assert (after.budget_usd, after.budget_episodes, after.expires_at) == (5, 20, None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("objective: Something easier", "cannot change the objective"),
        ("criteria: [{id: tests, shell: 'true'}]", "cannot change the criterion tests"),
        (SPEC.replace("README.md", "README.md, required: no"), "cannot change the criterion docs"),
        ("criteria: [{id: tests, shell: make test}]", "cannot remove the criterion docs"),
        ("criteria: []", "cannot remove the criterion docs, tests"),
    ],
)
def test_an_amendment_that_would_lose_something_is_refused(saved, text, words):
    assert words in cause(spec.amend, spec.read(saved(SPEC)), saved(text))


@pytest.mark.parametrize(
    ("moment", "spellings"),
    [
        (
            "2027-06-01T00:00+02:00",
            "2027-06-01|2027/6/1|20270601|1 June 2027|June 1st, 2027|June 1, 2027|1 Jun 2027|01-Jun-2027",
        ),
        ("2027-06-13T00:00+02:00", "13.06.2027|6/13/2027|13/6/2027"),
        ("2027-06-01T00:00Z", "2027-06-01 0:00 UTC|2027-06-01 12am GMT"),
        (
            "2027-06-01T14:30+02:00",
            "2027-06-01 14:30|2027-06-01T14:30:00.250|1 June 2027 at 2:30 pm|2027-06-01T12:30Z",
        ),
        ("2027-06-01T14:30+02:00", "2027-06-01 14:30:00 +0200|2027-06-01T14:30+02|June 1, 2027 2:30PM"),
        ("2027-06-01T14:30+02:00", "2027-06-01T07:30-05:00|2027-06-01 21:30 Asia/Tokyo|2027-06-01 12:30 utc"),
        ("2027-03-11T17:00+01:00", "tomorrow 5pm|Tomorrow at 5 PM|28h|in 28 hours|+1680 min"),
        ("2027-03-07T12:00Z", "3 days ago|3.days.ago"),
    ],
)
def test_dates_are_read_as_people_type_them(moment, spellings):
    read = {text: dates.read(text, NOW, future=True) for text in spellings.split("|")}
    assert read == dict.fromkeys(read, datetime.fromisoformat(moment).timestamp())


@pytest.mark.parametrize(
    "text",
    [
        "01/02/2027",
        "1.2.2027",
        "13/06/27",
        "June 1",
        "2027-06-01 14:30 CST",
        "1 August",
        "2027-10-31 02:30",
        "2027-03-28 02:30",
    ],
)
def test_an_ambiguous_date_is_never_guessed(text):
    assert "is ambiguous" in cause(dates.read, text, NOW, future=True)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "soon",
        "Mon 1 June 2027",
        "2027-06-01 14:30 UTC+2",
        "14:30",
        "2027",
        "2027-06",
        "2027-02-30",
        "2027-06-01 25:00",
        "2027-06-01 13pm",
        "2027-06-01 9:00 +99",
        "1 June 2027 Mars/Base",
        "999999w",
    ],
)
def test_what_is_no_date_is_refused(text):
    assert text in cause(dates.read, text, NOW, future=True)
