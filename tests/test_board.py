"""The command that writes the board, and what it lets into the page. test_board_jobs.py uses the page."""

import json
import re

import pytest
from support import GOOD, LEDGER, TOKEN, Clone

from vibegit.cli.output import Terminal
from vibegit.operations.board import changes, texts
from vibegit.operations.board.contents import Board
from vibegit.operations.workspace import Workspace

GIVES_UP = "claim blocked"  # which needs no proof


def data(page, name):
    found = re.search(rf'<script type="application/json" id="{name}">(.*?)</script>', page)
    return found and json.loads(found[1])


def change(page, run):
    return data(page, f"change-{run['run_id']}")


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """A clone with three runs, of which only the oldest still waits for a person."""
    shop = Clone.with_project(tmp_path_factory.mktemp("three") / "first")
    large = "seq 900 >a.txt; seq -s, 900 >b.txt; printf '\\0' >\"$(printf 'c\\377')\"; "
    large += "for n in $(seq 205); do seq 10 >z$n; done; echo 'x = 1' >zz.py"
    runs = [shop.run(f"{script}; {GIVES_UP}") for script in ("tax", large, "echo 1 >one.txt")]
    shop.vibe("review", runs[1]["run_id"], runs[2]["run_id"], "--note", "Seen.")
    return shop, runs


def test_the_page_has_the_files_of_diff_and_says_that_it_holds_source(three):
    shop, (run, *_) = three
    done = shop.exec("git", "vibe", "board")
    (shown,), (printed,) = change(done.stdout, run)["files"], shop.vibe("diff", run["run_id"])["files"]
    assert shown == printed | {"more_lines": 0}
    assert "holds source code, in 3 diffs; --no-source" in done.stderr
    assert str(shop.home.parent) not in done.stdout
    bare = shop.exec("git", "vibe", "board", "--no-source")
    assert "net * 12" in done.stdout
    assert "net * 12" not in bare.stdout
    assert (bare.returncode, bare.stderr) == (0, "")


def test_a_large_diff_is_cut_and_counts_what_is_left_out(three):
    shop, (_, run, _) = three
    cut = change(shop.sh("git vibe board"), run)
    long, wide, odd, *_, code = cut["files"]
    assert (len(cut["files"]), cut["more_files"]) == (200, 9)
    assert (len(long["hunks"][0]["lines"]), long["more_lines"]) == (500, 400)
    assert len(wide["hunks"][0]["lines"][0]) == 401
    assert code["hunks"][0]["lines"] == ["+x = 1"]  # last by its name, but first to get room
    assert odd["path"] == r"c\udcff"
    lines = sum(len(hunk["lines"]) for file in cut["files"] for hunk in file["hunks"])
    assert lines == 2000
    assert lines + sum(file["more_lines"] for file in cut["files"]) == run["size"]["added"] - 90


def test_what_waits_gets_its_diff_first(three):
    shop, (waiting, older, newer) = three
    written = shop.vibe("board", "--diffs", 2)
    page = (shop.path / written["path"]).read_text()
    assert (written["diffs"], written["diffs_left_out"]) == (2, 1)
    assert "files" in change(page, waiting)
    assert "files" in change(page, newer)
    assert change(page, older) is None
    assert data(page, "ledger")["diffs"]["left_out"] == [older["run_id"]]


def test_the_limits_on_size_and_time_hold(three, monkeypatch):
    shop, (waiting, large, _) = three
    space = Workspace(shop.path, Terminal())
    runs = Board(space, None, 10).most_wanted()
    monkeypatch.setattr(changes, "TOO_LARGE_TO_READ", 1000)
    assert not any(file["hunks"] for file in changes.read(space, runs, 10).by_run[large["run_id"]]["files"])
    monkeypatch.setattr(changes, "BYTES", 1)
    read = changes.read(space, runs, 10)
    assert (read.shown, len(read.left_out), "files" in read.by_run[waiting["run_id"]]) == (1, 2, True)
    monkeypatch.setattr(changes, "SECONDS", -1)
    assert changes.read(space, runs, 10).shown == 0
    monkeypatch.setattr(texts, "IN_ALL", 1)
    monkeypatch.setattr(texts, "SHORT_EXCERPT", 5)
    board = Board(space, None, 10)
    assert ["cut short" in each.detail["prompt"] for each in board.shown()] == [False, True, True]
    assert board.overview()["left_out"]["texts"] == 2


def test_a_limit_does_not_change_the_count_of_what_waits(three):
    shop, _ = three
    written = shop.vibe("board", "--limit", 1)
    assert (written["runs"], written["open"], written["left_out"]) == (1, 0, {"runs": 2, "open": 1})
    assert written["counts"] == shop.vibe("status")["counts"]


def test_secrets_in_a_diff_are_masked(shop):
    key = shop.signing_key.read_text().splitlines()
    key[1:1] = [f"{number}{key[1][::-1]}" for number in range(9)]  # so that a hunk shows neither of its ends
    shop.commit({"key.pem": "\n".join(key), "old.txt": f"{TOKEN}\n", "db.txt": "open-sesame-42\n"})
    script = f"sed -i 7d key.pem; rm old.txt; echo x >>db.txt; printf '%390s {TOKEN}\\n' x >new.txt; {GIVES_UP}"
    run = shop.run(script)
    page = shop.sh("git vibe board", env={"DB_PASSWORD": "open-sesame-42"})
    files = change(page, run)["files"]
    assert [file["path"] for file in files if "<masked>" in str(file["hunks"])] == [file["path"] for file in files]
    assert len(files) == 4
    assert not [secret for secret in ("ghp_a1", "sesame", key[6][:30]) if secret in page]


def test_a_secret_that_only_the_launch_knew_keeps_the_diff_out(shop):
    secret = {"DB_PASSWORD": "open-sesame-42"}
    (shop.home / "password").write_text(secret["DB_PASSWORD"])
    run = shop.run(f"cp ~/password db.txt; {GIVES_UP}", env=secret)
    page = shop.sh("git vibe board")
    assert change(page, run) == {"absent": "it holds the value of $DB_PASSWORD"}
    assert "sesame" not in page


def test_work_that_sync_carries_needs_no_particular_clone(shop):
    (shop.home / "spec.yaml").write_text("objective: Add a\ncriteria: [{id: a, file_exists: a}]\n")
    opened = shop.vibe("commitments", "open", "-f", shop.home / "spec.yaml")["id"]
    shop.run("touch a; claim partial", "--commitment", opened)
    (shown,) = data(shop.sh("git vibe board --no-source"), "ledger")["commitments"]
    assert "--verdict fulfilled" in shown["next"] and shown["clone"] is None


def test_output_that_stays_on_this_clone_is_not_in_the_page(shop):
    noisy = "echo private-$((6 * 7)); exit 1"
    run = shop.run(GOOD, "--verify", noisy)
    (shop.home / "spec.yaml").write_text(f"objective: Tax\ncriteria:\n  - {{id: tests, shell: '{noisy}'}}\n")
    commitment = shop.vibe("commitments", "open", "-f", shop.home / "spec.yaml")["id"]
    assert "private-42" in str(shop.vibe("commitments", "evaluate", commitment, exits=1))
    assert "private-42" in str(shop.inspect(run))
    assert "private-42" not in shop.sh("git vibe board")


def test_a_partial_clone_still_gets_a_board(shop, tmp_path):
    run = shop.run(f"tax; {GIVES_UP}")
    remote = shop.publish()
    shop.sh(f"git -C {remote} config uploadpack.allowFilter true")
    other = Clone(tmp_path / "second")  # `sync` would fetch the ledger whole
    other.sh(f"git clone -q --filter=blob:none file://{remote} .; git fetch -q origin {LEDGER}:{LEDGER}")
    page = other.sh("git vibe board")
    assert f"this clone does not hold it; try: git show vibe/ledger:{run['report_path']}" in page
    assert change(page, run) is None


def test_the_page_goes_to_a_file_or_to_the_browser(shop):
    assert shop.vibe("board", cwd="tests")["path"] == str(shop.path / ".git/vibe/board.html")
    assert shop.sh("git status --porcelain") == ""
    assert shop.sh("git vibe board --open", env={"BROWSER": "echo"}).count("/.git/vibe/board.html") == 2
    assert shop.vibe("board", "-o", "-", exits=2)["error"]["code"] == "usage"
    assert "Is a directory" in shop.refusal("board", "-o", "tests")["message"]


def test_no_ledger_is_no_page(uninitialised):
    assert uninitialised.refusal("board", "-o", "board.html")["code"] == "no_ledger"
    assert not (uninitialised.path / "board.html").exists()
