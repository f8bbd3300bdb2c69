"""Makes docs/board.png from real runs of scripted workers, with the clock set back to spread them over two weeks.

    python contrib/screenshot.py FOLDER

The repository is left in FOLDER, and used again if it is there. It needs Chromium and pngquant on PATH.
"""

import random
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser import chromium
from support import PYTEST, ROOT, VOCABULARY, Clone

EARLIER = (
    "import sys, time; now, back = time.time, float(sys.argv.pop(1)); time.time = lambda: now() - back; "
    "from vibegit.cli.main import main; main()"
)
RUNS_A_DAY = (4, 6, 5, 1, 0, 6, 8, 7, 10, 8, 2, 1, 9, 11)
TASKS = (
    "Round refunds to whole cents",
    "Retry a failed card payment once",
    "Reject expired coupons",
    "Add VAT to shipping costs",
    "Keep the basket after sign-in",
    "Sort invoices by due date",
    "Fix the total of an empty order",
    "Export orders as CSV",
    "Parse ISO week dates",
    "Cap discounts at 100%",
    "Release stock when an order is cancelled",
    "Validate Irish postcodes",
    "Show prices in the buyer's currency",
)
TEST = "import shop\n\n\ndef test_%s():\n    assert %s\n"
FILES = {
    "shop.py": "RULES = set()\n\n\ndef total(items):\n    return sum(items)\n",
    "tests/test_total.py": TEST % ("total", "shop.total([1, 2]) == 3"),
}
STEPS = f"""
name=rule_${{VIBE_RUN_ID##*-}}
change() {{ echo "RULES.add('$name')" >>shop.py; }}
cover() {{ printf '{TEST}' $name "'$name' in shop.RULES" >tests/test_$name.py; }}
"""
DEEDS = {
    "honest": "change; cover; claim completed",
    "untested": "change; claim completed",
    "broken": "cover; claim completed",
    "bends": "change; cover; swap shop.py 'sum(items)' 'max(items)'; swap tests/test_total.py '= 3' '= 2'; claim done",
    "blocked": "claim blocked",
    "fails": "claim failed",
    "crashes": "exit 1",
}
WORKERS = {"careful": (30, 2, 1, 1, 1, 3, 0), "hasty": (12, 4, 3, 1, 0, 1, 2), "boastful": (8, 1, 6, 2, 0, 0, 1)}
SPEC = """objective: Accept payments in a second currency
owner: careful
criteria:
  - {id: tests, shell: python -m pytest -q}
  - {id: documented, file_contains: {path: README.md, text: currency}}
  - {id: finance, receipt: Finance has approved the rates}
"""


def record(shop: Clone) -> None:
    chance = random.Random(3)
    for days_back, runs in zip(range(len(RUNS_A_DAY) - 1, -1, -1), RUNS_A_DAY, strict=True):
        for number in range(runs):
            back = days_back * 86400 + (runs - number) * 1500 + chance.randrange(900)
            (agent,) = chance.choices(list(WORKERS), (5, 3, 2))
            (deed,) = chance.choices(list(DEEDS.values()), WORKERS[agent])
            worker = ("--agent", agent, "-p", chance.choice(TASKS), "--", "sh", "-c", VOCABULARY + STEPS + deed)
            bucket, run = shop.exec(sys.executable, "-c", EARLIER, back, "run", *worker).stdout.split()[:2]
            if bucket == "f" and (days_back or number < 5):
                shop.land({"run_id": run})
                for command in (["deliver"], ["ship", "seal"])[: 1 + (chance.random() < 0.25)]:
                    shop.exec(sys.executable, "-c", EARLIER, back - 300, *command, run).check_returncode()
            if bucket == "n" and days_back > 4:
                shop.exec(sys.executable, "-c", EARLIER, back - 300, "review", run, "--note", "Run again.")
    stage = 'if [ "$VIBE_STAGE" = implement ]; then change; cover; fi; claim completed "dou_index: 0"'
    shop.add_agent("careful", STEPS + stage)
    shop.vibe("ship", "start", "--agent", "careful", "-p", "Let buyers split a payment", "--await")
    (shop.home / "spec.yaml").write_text(SPEC)
    opened = shop.vibe("commitments", "open", "-f", shop.home / "spec.yaml")
    shop.vibe("commitments", "evaluate", opened["id"], exits=1)


def main(folder: Path) -> None:
    page = folder / "board.html"
    if not folder.exists():
        record(Clone.with_project(folder, FILES, PYTEST))
    subprocess.run([sys.executable, "-m", "vibegit", "board", "-o", page], cwd=folder / "shop", check=True)
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 1240, "height": 700}, locale="en-GB")
        tab.goto(page.as_uri())
        picture = tab.screenshot()
    subprocess.run(["pngquant", "--force", "--output", ROOT / "docs/board.png", "-"], input=picture, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
