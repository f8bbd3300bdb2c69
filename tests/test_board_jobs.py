"""Everyday jobs, done on the board in headless Chromium. What the page says is compared with the command line."""

import json
import re
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import browser
import pytest
from support import GOOD, LEDGER, PYTEST, ROOT, TOKEN, VOCABULARY, Clone, eventually

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not browser.PROGRAM, reason="there is no Chromium on PATH")]

SECTIONS = ("needs_you", "running", "ready", "to_seal")
MARKUP = "</script><!--<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
SPEC = f"""objective: {json.dumps(MARKUP)}
criteria:
  - {{id: documented, file_contains: {{path: README.md, text: tax}}}}
"""
MANIFEST = """stages:
  - {id: implement, phase: write}
  - {id: review, phase: read}
  - {id: audit, phase: read}
"""
# The audit sends the work back, and the second write then gets stuck.
STAGES = f"""case $VIBE_STAGE in
    implement) if [ -f tests/test_tax.py ]; then echo '# more' >>shop.py; claim blocked; else {GOOD}; fi ;;
    review) claim completed ;;
    audit) claim completed 'next_stage: implement' ;;
esac"""
BENDS = "swap shop.py 'sum(items)' 'sum(items) + 1'; swap tests/test_total.py '== 3' '== 4'; claim completed"


class Morning:
    """A year of generated runs, more than the page keeps uncompressed, and then a day of real ones."""

    def __init__(self, folder):
        shop = self.shop = Clone.with_project(folder)
        shop.sh(f"{sys.executable} {ROOT}/contrib/bench/fill.py . --runs 220 --results 0")
        self._add_tasks()
        self._add_plans()
        self.status = shop.vibe("status", "--limit", 1000)
        self.runs = shop.vibe("settlements", "list")["runs"]
        self.page = self.write("board.html")

    def _add_tasks(self):
        shop = self.shop
        (shop.home / "markup").write_text(f"{MARKUP}\n\x1b[2J \u202eevil\n{'long ' * 5000} aardvark\n")
        (shop.home / "report").write_bytes(b"\xef\xbb\xbfcaf\xe9\r\n")
        script = 'cat ~/report ~/markup >"$VIBE_REPORT"; head -2 ~/markup >"<img src=x>"'
        hostile = shop.vibe("run", "--agent", "<b>'\"", "-f", shop.home / "markup", "--", "sh", "-c", script, exits=3)
        self.hostile = hostile["run_id"]
        shop.vibe("review", self.hostile, "--note", MARKUP)
        self.bent = shop.run(BENDS, "--verify", PYTEST)["run_id"]
        shop.add_agent("staged", STAGES)
        shop.add_agent("quitter", "claim failed")
        shop.add_agent("learner", f"if [ -f tried ]; then {GOOD}; else touch tried; claim completed; fi")
        self.race = shop.vibe("run", "-p", "Tax it", "--agent", "quitter", "--agent", "learner", "--attempts", 2)

    def _add_plans(self):
        shop = self.shop
        (shop.home / "manifest.yaml").write_text(MANIFEST)
        start = ("start", "--manifest", shop.home / "manifest.yaml", "--agent", "staged", "-p", "Ship the tax")
        self.life = shop.vibe("ship", *start, "--await", exits=3)["id"]
        (shop.home / "spec.yaml").write_text(SPEC)
        self.commitment = shop.vibe("commitments", "open", "-f", shop.home / "spec.yaml")["id"]
        shop.vibe("commitments", "suspend", self.commitment, "--question", "Which `rate`?")

    def write(self, name, *options):
        self.shop.vibe("board", "-o", self.shop.home / name, *options)
        return self.shop.home / name


@pytest.fixture(scope="module")
def morning(tmp_path_factory):
    return Morning(tmp_path_factory.mktemp("morning") / "first")


@pytest.fixture(scope="module")
def context():
    with browser.chromium() as chromium:
        clipboard = ["clipboard-read", "clipboard-write"]
        yield chromium.new_context(timezone_id="Europe/London", locale="en-GB", permissions=clipboard)


@pytest.fixture
def visit(context):
    """Opens a page, and fails the test if it logs an error or asks for anything else."""
    window, troubles = context.new_page(), []
    window.on("pageerror", lambda error: troubles.append(error))
    window.on("console", lambda message: troubles.append(message.text))
    window.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))

    def open_page(path, state=""):
        window.goto("about:blank")
        window.goto(f"{path.as_uri()}#{state}")
        window.evaluate("drawing")
        return window

    yield open_page
    window.close()
    assert not troubles


def id_of(view):
    return view.get("id") or view["run_id"]


def figure(page, where):
    return int(page.inner_text(f"{where} strong").replace(",", ""))


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def listed(page, where="#runs"):
    page.evaluate("drawing")
    return page.eval_on_selector_all(f"{where} a", "links => links.map(link => link.dataset.id)")


def panel(page, id_):
    """Its text, once it shows that id."""
    page.wait_for_selector(f"dialog[open] header code:text-is('{id_}')")
    return page.inner_text("dialog")


def charted(page):
    labels = " ".join(page.eval_on_selector_all(".bar", "bars => bars.map(bar => bar.ariaLabel)"))
    return {name: sum(map(int, re.findall(rf"(\d+) {name}\b", labels))) for name in ("f", "x", "n", "open")}


def tiles(page):
    return {name: figure(page, f"#tile-{name}") for name in ("f", "x", "n", "open")}


def copied(page, action):
    """What is on the clipboard after the action."""
    page.evaluate("document.getElementById('toast').replaceChildren()")
    action()
    page.wait_for_selector("#toast:has-text('Copied')")
    return page.evaluate("navigator.clipboard.readText()")


def test_job_see_what_waits_this_morning(morning, visit):
    page = visit(morning.page)
    assert {name: figure(page, f"#count-{name}") for name in SECTIONS} == morning.status["counts"]
    for name in SECTIONS:
        more = page.locator(f"#{name} .more:visible")
        while more.count():
            more.dispatch_event("click")
        views = morning.status[name]
        assert listed(page, f"#{name}") == list(map(id_of, views))
        assert texts(page, f"#{name} .command code") == [view["next"] for view in views if view["next"]]
    assert {morning.life, morning.commitment, morning.bent} <= set(listed(page, "#needs_you"))
    assert "Which `rate`?" in page.inner_text("#needs_you .row")
    summary = morning.shop.vibe("settlements")
    assert tiles(page) == charted(page) == summary["counts"] | {"open": summary["open"]}


def test_job_work_through_the_inbox_by_keyboard(morning, visit):
    page, inbox = visit(morning.page), morning.status["needs_you"][:36]  # the list is drawn further twice
    page.keyboard.type("jc")
    page.wait_for_selector("#toast:has-text('There is no command to copy: answer its question')")
    for view in inbox[1:]:
        page.keyboard.press("j")
        assert page.evaluate("document.activeElement.dataset.id") == id_of(view)
    assert copied(page, lambda: page.keyboard.press("c")) == inbox[-1]["next"]
    page.keyboard.press("Enter")
    panel(page, id_of(inbox[-1]))
    page.keyboard.press("k")
    panel(page, id_of(inbox[-2]))
    assert copied(page, lambda: page.keyboard.press("c")) == inbox[-2]["next"]
    page.keyboard.press("Escape")
    page.wait_for_selector(f"#needs_you [data-id='{id_of(inbox[-2])}']:focus")


def test_job_find_out_why_a_lifecycle_is_stuck(morning, visit):
    page = visit(morning.page)
    printed = morning.shop.sh(f"git vibe ship status {morning.life} || true").splitlines()[1].strip().split(" → ")
    marks = [" ".join(text.split()) for text in texts(page, f"#needs_you [data-id='{morning.life}'] .mark")]
    assert marks == printed == ["✗ implement (2)", "○ review", "↩ audit"]
    page.click(f"#needs_you [data-id='{morning.life}']")
    assert "# more" in panel(page, morning.life)
    assert "status: blocked" in page.inner_text("dialog .report")
    assert texts(page, "dialog .leg .mark b") == ["○", "○", "↩", "✗"]
    assert "Account of the work" in morning.shop.sh(copied(page, lambda: page.click("dialog .copy")))
    _, _, audit, _ = listed(page, "dialog section:has(.leg)")
    page.click(f"dialog [data-id='{audit}']")
    assert "sent the work back to implement" in panel(page, audit)
    assert page.locator("dialog .verdict.f").count() == 0


def test_job_report_on_the_week(morning, visit):
    page = visit(morning.page)
    page.select_option("[name=days]", "7")
    week = morning.shop.vibe("settlements", "list", "--since", "7d")["runs"]
    inbox = morning.shop.vibe("settlements", "list", "--since", "7d", "--open")
    assert tiles(page) == charted(page) == Counter(run["bucket"] for run in week) | Counter(open=inbox["matched"])
    shown, total = len(listed(page, "#ready")), morning.status["counts"]["ready"]
    ready = {id_of(view) for view in morning.status["ready"]} & set(map(id_of, week))
    assert shown == min(len(ready), 3)
    assert page.inner_text("#ready .notice") == f"The filters hide {total - len(ready)}. Show all"
    page.click("#ready >> text=Show all")
    claims = [run for run in morning.runs if run["agent"] == "codex" and run["claim"] == "completed"]
    false = Counter(run["reason"] for run in claims)["claim_contradicts_proof"]
    assert 0 < false < len(claims)
    assert page.inner_text("[data-agent=codex] .rate") == f"{false / len(claims):.0%} {false} of {len(claims)}"
    assert page.inner_text("[data-agent=learner] .rate") == "50% 1 of 2"


def test_job_find_a_run_and_send_its_link(morning, visit):
    page = visit(morning.page)
    page.keyboard.type("/aardvark")  # the last word of a prompt that is too long to show
    assert listed(page) == [morning.hostile]
    page.fill("[name=q]", "test_total.py::TEST_total")
    assert listed(page) == [morning.bent]
    page.keyboard.type("\n\n")
    panel(page, morning.bent)
    for id_ in (morning.bent, morning.life, morning.commitment):
        panel(visit(morning.page, f"show={id_[-6:].upper()}"), id_)
    for run in (morning.runs[199], morning.runs[200]):  # either side of a batch's end
        assert run["history"][0]["commit"][:8] in panel(visit(morning.page, f"show={id_of(run)}"), id_of(run))
    assert "ids fit" in panel(visit(morning.page, "show=impl"), "impl")
    assert "does not have it" in panel(visit(morning.page, "show=gone"), "gone")


def test_job_look_at_the_inbox_on_a_phone(morning, visit):
    page = visit(morning.page)
    page.set_viewport_size({"width": 360, "height": 640})
    second = page.locator("#needs_you .title").nth(1).bounding_box()
    assert second["y"] + second["height"] < 640
    overflowing = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.outerHTML)"
    assert page.eval_on_selector_all("html, .row, .title, .cause, .run", overflowing) == []
    page.click(f"#needs_you [data-id='{morning.bent}']")
    panel(page, morning.bent)
    assert page.eval_on_selector_all("dialog, .file, .code", overflowing) == []


def test_back_undoes_one_filter_or_panel(morning, visit):
    page = visit(morning.page)
    page.select_option("[name=agent]", "gemini")
    page.click("#tile-f")
    page.type("[name=q]", "cache")
    found = listed(page)
    page.click("#runs a")
    panel(page, found[0])
    steps = []
    for _ in range(4):
        page.go_back()
        steps.append((page.url.partition("#")[2], listed(page), page.locator("dialog[open]").count()))
    gemini = [run for run in morning.runs if run["agent"] == "gemini"]
    assert steps == [
        ("agent=gemini&outcome=f&q=cache", found, 0),
        ("agent=gemini&outcome=f", [id_of(run) for run in gemini if run["bucket"] == "f"][:15], 0),
        ("agent=gemini", list(map(id_of, gemini[:15])), 0),
        ("", list(map(id_of, morning.runs[:15])), 0),
    ]


def test_a_page_says_what_it_leaves_out(morning, visit):
    page = visit(morning.write("short.html", "--since", "30m", "--no-source"), f"show={morning.bent}")
    assert "The diff is left out: this page was written without source" in panel(page, morning.bent)
    assert texts(page, "dialog .evidence") == ["total: checked"]
    assert page.inner_text("#stamp").endswith("holds no diffs")
    older = morning.status["counts"]["needs_you"] - len(listed(page, "#needs_you"))
    assert page.inner_text("#needs_you .notice").startswith(f"This page leaves out {older} older.")
    assert page.inner_text("#left-out").startswith("This page leaves out 220 older runs")


def test_an_old_page_gives_its_age_and_the_years(morning, visit):
    page, now = visit(morning.page), datetime.now(UTC)
    assert re.fullmatch(r"Written \d+ \w+ \d{4}, \d\d:\d\d · holds source code", page.inner_text("#stamp"))
    assert not re.search(r"\d{4}", page.inner_text("#runs time"))
    page.add_init_script(f"""Date = class extends Date {{
        static now = () => {(now + timedelta(days=400, minutes=1)).timestamp() * 1000};
        constructor(...parts) {{ super(...(parts.length ? parts : [Date.now()])) }}
    }}""")
    page = visit(morning.page)
    assert "400 days ago" in page.inner_text("#stamp")
    assert re.search(r"\d{4}", page.inner_text("#runs time"))


def test_the_chart_loses_no_run_at_any_zoom(morning, visit):
    page = visit(morning.page, "days=30")
    for _ in range(2):
        assert charted(page) == tiles(page)
        page.focus("#last-bar")
        told = page.inner_text(".readout")
        page.keyboard.press("Enter")
        assert told.endswith("{f} f, {x} x, {n} n ({open} open)".format(**tiles(page)))


def test_bars_cover_any_span_across_a_change_of_the_clocks(morning, visit):
    changes = (1774746000, 1792890000)  # to and from summer time in 2026
    spans = [(change + after - span, change + after) for change in changes for after in (0, 1800, 86400)
             for span in (0, 3000, 10**5, 10**6, 10**7, 10**8, 10**9)]  # fmt: skip
    script = "spans => spans.map(ends => bars(ends.map(at => ({at, bucket: 'f'})))[1])"
    for (first, last), bars in zip(spans, visit(morning.page).evaluate(script, spans), strict=True):
        assert len(bars) < 50
        assert all(earlier["from"] < earlier["to"] == later["from"] for earlier, later in pairwise(bars))
        assert all(bar["f"] == sum(bar["from"] <= at < bar["to"] for at in (first, last)) for bar in bars)
        assert bars[0]["from"] <= first and bars[-1]["from"] <= last < bars[-1]["to"]


def test_it_follows_the_colour_scheme(morning, visit):
    def brightness():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    page = visit(morning.page)
    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.keyboard.press("t")
    assert brightness() > 200


def test_text_from_the_ledger_and_from_diffs_stays_text(morning, visit):
    assert "<img" not in morning.page.read_text()
    page = visit(morning.page, f"show={morning.hostile}")
    text = panel(page, morning.hostile)
    assert text.count(MARKUP) == 4  # the diff, the prompt, the report and the review
    assert text.count(r"\u001b[2J \u202eevil") == 3
    assert "caf\ufffd\n" in text
    assert "for all of it: git show vibe/ledger:" in text
    assert page.inner_text("dialog .path") == "<img src=x>"
    assert MARKUP[:60] in page.inner_text("#commitments")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    page.keyboard.press("Escape")
    page.select_option("[name=agent]", "<b>'\"")
    assert listed(page) == [morning.hostile]


def test_an_empty_ledger_and_a_faulty_one(shop, visit):
    shop.forge()
    done = shop.exec("git", "vibe", "board", "-o", "new/folder/board.html")
    assert "1 problem" in done.stderr
    page = visit(shop.path / "new/folder/board.html")
    assert "The ledger has 1 problem" in page.inner_text("[role=alert]")
    assert "Nothing needs you" in page.inner_text("#needs_you")
    assert "No runs yet" in page.inner_text("#runs")


def test_every_item_of_a_released_ledger_has_a_panel(uninitialised, visit):
    shop = uninitialised
    shop.sh(f"git fetch -q {ROOT}/tests/ledgers/format-1.bundle {LEDGER}:{LEDGER}")
    page = visit(shop.path / shop.vibe("board")["path"])
    assert {name: figure(page, f"#count-{name}") for name in SECTIONS} == shop.vibe("status")["counts"]
    every_panel = "Promise.all([...items.keys()].map(async id => h('div', await panelOf(id)).textContent))"
    panels = page.evaluate(every_panel)
    assert len(panels) > sum(shop.tally())
    assert not re.findall(r".{40}(?:undefined|null|NaN|\[object)", " ".join([page.inner_text("main"), *panels]))


def test_running_and_queued_tasks_are_shown_as_status_has_them(shop, visit):
    (shop.home / "one").write_text("First")
    (shop.home / "two").write_text(f"Use {TOKEN}")
    worker = VOCABULARY + "until [ -f ~/go ]; do sleep 0.2; done; claim failed"
    shop.vibe(
        "run", "-f", shop.home / "one", "-f", shop.home / "two", "--jobs", 1, "--detach", "--", "sh", "-c", worker
    )
    try:
        eventually(lambda: shop.vibe("settlements")["running"])
        running = shop.vibe("status")["running"]
        shop.vibe("board", "-o", shop.home / "board.html")
    finally:
        (shop.home / "go").touch()
        shop.vibe("await", "--all", exits=1)
    page = visit(shop.home / "board.html", f"show={id_of(running[1])}")
    assert "Needs the clone that launched the run: the queue is there" in panel(page, id_of(running[1]))
    assert listed(page, "#running") == list(map(id_of, running))
    assert texts(page, "#running .command code") == [view["next"] for view in running]
    assert TOKEN not in page.content()


# These two act on the repository, so they come last.


def test_job_decide_on_a_changed_expectation(morning, visit):
    page, files = visit(morning.page), morning.shop.vibe("diff", morning.bent)["files"]
    page.click(f"#needs_you [data-id='{morning.bent}']")
    assert "Needs the clone that launched the run" in panel(page, morning.bent)
    assert texts(page, "dialog .path") == [file["path"] for file in files] == ["tests/test_total.py", "shop.py"]
    assert "changes what the tests expect" in page.inner_text("dialog .file summary")
    assert texts(page, "dialog .code") == [line for file in files for hunk in file["hunks"] for line in hunk["lines"]]
    assert page.inner_text(".beside:has-text('total: checked') + .code") == " def total(items):"
    morning.shop.sh(copied(page, lambda: page.click(".override .copy")))
    page = visit(morning.write("after.html"), f"show={morning.bent}")
    assert "Needs the clone" not in panel(page, morning.bent)
    assert "override: tests_changed waived" in page.inner_text("#detail-title")
    assert "override: tests_changed waived" in page.inner_text(f"#ready [data-id='{morning.bent}']")


def test_job_choose_from_a_race_and_land_it(morning, visit):
    best, loser = map(id_of, morning.race["runs"])
    first_attempt = morning.race["runs"][0]["parent_run_id"]
    page = visit(morning.page, f"show={loser}")
    panel(page, loser)
    assert listed(page, ".race") == [best, loser]
    page.click(".race a")
    assert "1 of 2 in a race" in panel(page, best)
    assert listed(page, ".attempts") == [first_attempt, best]
    morning.shop.sh(copied(page, lambda: page.keyboard.press("c")))
    page = visit(morning.write("after.html"))
    assert listed(page, "#to_seal") == [best]
    assert not {best, loser, first_attempt} & {*listed(page, "#needs_you"), *listed(page, "#ready")}
