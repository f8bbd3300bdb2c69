"""Times a proof against one plain run of the suite, for made-up changes of several sizes, through each interface.

python contrib/bench/proofs.py DIR
"""

import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bed import Bed, Clone, measure, print_heading, print_row, vibe
from support import PYTEST, VOCABULARY

SIZES = [(1, 100), (200, 100), (1, 50_000), (200, 50_000)]  # changed functions, and tests that are there already
TESTS_IN_A_FILE = 500


def project(folder: Path, functions: int, tests: int) -> Clone:
    """The branch `work` fixes each function, and adds a test for each."""
    numbers = range(functions)
    old_test = (
        "import pytest, shop\n@pytest.mark.parametrize('n', range({}))\ndef test_it(n): assert shop.total([n]) == n\n"
    )
    files = {
        f"tests/test_old_{start}.py": old_test.format(min(TESTS_IN_A_FILE, tests - start))
        for start in range(0, tests, TESTS_IN_A_FILE)
    }
    files["rates.py"] = "".join(f"def rate_{number}(net):\n    return net\n" for number in numbers)
    clone = Clone.with_project(folder, files | {".vibe/config.yaml": f"proof:\n  verify: {PYTEST}\n"}, verify=None)
    clone.sh("git vibe init; git commit -qam 'Set up'; git switch -qc work")
    new_tests = "".join(f"def test_{number}(): assert rates.rate_{number}(1) == {number + 2}\n" for number in numbers)
    fixed = "".join(f"def rate_{number}(net):\n    return net + {number + 1}\n" for number in numbers)
    clone.commit({"rates.py": fixed, "tests/test_rates.py": "import rates\n" + new_tests})
    clone.confine("auto")
    return clone


def hook(clone: Clone) -> None:
    reply = subprocess.check_output(["git", "vibe", "hooks", "stop"], cwd=clone.path, env=clone.env, input=b"{}")
    assert b"proof passed" in reply, reply


def seconds(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def main() -> None:
    bed = Bed(Bed.parser(__doc__).parse_args())
    print_heading("Changed functions", "Tests", "The suite", "`check`", "`run`", "The stop hook")
    for functions, tests in SIZES:
        clone = project(bed.fresh(f"proof-{functions}-{tests}"), functions, tests)
        worker = f"{VOCABULARY} git checkout {clone.sh('git rev-parse work')} .; claim completed"
        suite = measure(clone, "sh", "-c", PYTEST).seconds
        jobs = [
            partial(vibe, clone, "check"),
            partial(vibe, clone, "run", "-p", "Fix the rates.", "--base", "main", "--", "sh", "-c", worker),
            partial(hook, clone),
        ]
        times = [f"{took:.1f} s ({took / suite:.2f}\N{MULTIPLICATION SIGN})" for took in map(seconds, jobs)]
        print_row(functions, f"{tests:,}", f"{suite:.1f} s", *times)


if __name__ == "__main__":
    main()
