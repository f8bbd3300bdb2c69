"""Times the board of a filled repository: writing it against listing every run, and using it in Chromium.

    python contrib/bench/fill.py REPO --runs 10000 && python contrib/bench/board.py REPO

Each figure is the best of five. Times in the browser run until the next frame has been drawn.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from browser import chromium

DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
ACTIONS = {
    "first search": "go({q: 'parser'}); await drawing",
    "filter by agent": "go({agent: 'codex'}); await drawing",
    "open the oldest run": "await drawPanel(ledger.runs.at(-1).id)",
}


def best(job: Callable[[], float]) -> float:
    return min(job() for _ in range(5))


def main(repo: Path, page: Path) -> None:
    def command(*args: str | Path) -> float:
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "vibegit", *args], cwd=repo, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    def load(path: Path) -> float:
        tab.goto("about:blank")
        tab.goto(path.as_uri())
        return tab.evaluate(DRAWN)

    def act(action: str) -> float:
        load(page)
        return tab.evaluate(f"async () => {{ const t = performance.now(); {action}; return await {DRAWN} - t }}")

    small = page.with_name("small.html")
    command("board", "--limit", "100", "-o", small)
    listing, writing = (
        best(lambda: command("settlements", "list", "--json")),
        best(lambda: command("board", "-o", page)),
    )
    print(f"write: {writing:.2f} s, {writing / listing:.1f} times `settlements list --json`")
    print(f"size: {page.stat().st_size / 1e6:.1f} MB")
    with chromium() as browser:
        tab = browser.new_page()
        base = best(lambda: load(small))
        times = {"load": best(lambda: load(page))}
        times |= {name: best(lambda action=action: act(action)) for name, action in ACTIONS.items()}
    for name, taken in times.items():
        print(f"{name}: {taken:.0f} ms, {taken / base:.2f} times the loading of a board of 100 runs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch, "board.html"))
