"""Makes the pictures of docs/board.md from real runs of scripted workers, with the clock set back by some hours.

    python contrib/screenshot.py FOLDER

The repository is left in FOLDER, and used again if it is there. It needs Chromium and pngquant on PATH.
"""

import json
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
FILES = {
    "shop.py": "def total(items):\n    return sum(items)\n",
    "tests/test_total.py": "from shop import total\n\n\ndef test_total():\n    assert total([60, 70]) == 130\n",
}
STEPS = r"""
add() { printf 'def %s(%s):\n    return %s\n' "$1" "$2" "$3" >"$1.py"; }
cover() { printf 'from %s import %s\n\n\ndef test_%s():\n    assert %s%s\n' $1 $1 $1 $1 "$2" >"tests/test_$1.py"; }
"""
DISCOUNT = "Take 10% off orders over 100"
TASKS = {
    "Add VAT to shipping costs": ("careful", "add shipping net 'net * 12 // 10'; cover shipping '(10) == 12'"),
    "Round refunds to whole cents": ("careful", "add refund sum 'round(sum, 2)'; cover refund '(1.239) == 1.24'"),
    "Sort invoices by due date": ("hasty", "add by_date days 'sorted(days)'; cover by_date '([2, 1]) == [1, 2]'"),
    "Cap discounts at 100%": ("hasty", "add cap rate 'min(rate, 100)'"),
    "Reject expired coupons": ("boastful", "add valid days 'days < 0'; cover valid '(3)'"),
    DISCOUNT: (
        "careful",
        r"swap shop.py 'return sum(items)' 'net = sum(items)\n    return net - net // 10 if net > 100 else net'; "
        "swap tests/test_total.py 130 117",
    ),
}
STAGES = """case $VIBE_STAGE in
    implement) add split sum 'sum // 2'; cover split '(10) == 5'; claim completed ;;
    dou) claim completed 'findings: [An odd sum loses a cent]' ;;
    *) claim completed ;;
esac"""
SPEC = """objective: Accept payments in a second currency
owner: careful
criteria:
  - {id: documented, file_contains: {path: README.md, text: currency}}
"""


def record(shop: Clone) -> None:
    shop.add_agent("careful", STEPS + STAGES)
    for number, (task, (agent, deed)) in enumerate(TASKS.items()):
        worker = ("--agent", agent, "-p", task, "--", "sh", "-c", f"{VOCABULARY}{STEPS}{deed}; claim completed")
        back = (len(TASKS) - number) * 2900
        done = shop.exec(sys.executable, "-c", EARLIER, back, "run", "--json", *worker)
        if number == 0:
            shop.vibe("land", json.loads(done.stdout)["run_id"])
    shop.vibe("ship", "start", "--agent", "careful", "-p", "Let buyers split a payment", "--await", exits=(0, 3))
    (shop.home / "spec.yaml").write_text(SPEC)
    opened = shop.vibe("commitments", "open", "-f", shop.home / "spec.yaml")
    shop.vibe("commitments", "suspend", opened["id"], "--question", "Whose exchange rates?")


def save(picture: bytes, name: str) -> None:
    subprocess.run(["pngquant", "--force", "--output", ROOT / "docs" / name, "-"], input=picture, check=True)


def main(folder: Path) -> None:
    page = folder / "board.html"
    if not folder.exists():
        record(Clone.with_project(folder, FILES, PYTEST))
    subprocess.run([sys.executable, "-m", "vibegit", "board", "-o", page], cwd=folder / "shop", check=True)
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 1240, "height": 860}, locale="en-GB")
        tab.goto(page.as_uri())
        save(tab.screenshot(), "board.png")
        tab.click(f"#needs_you >> text={DISCOUNT}")
        save(tab.locator("dialog").screenshot(), "board-run.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
