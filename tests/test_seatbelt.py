"""The Seatbelt profile, as text. No test here runs it."""

from pathlib import Path

from vibegit.jobs.sandbox.policy import Policy
from vibegit.jobs.sandbox.seatbelt import profile

HIDDEN = [Path("/t/jobs"), Path("/u/.ssh"), Path("/u/shop/.git/vibe")]
SHOWN = [Path("/t/jobs/one"), Path("/u/shop")]


def rules(**fields):
    return profile(Policy(checkout=Path("/t/jobs/one/cell/shop"), hidden=HIDDEN, shown=SHOWN, **fields)).split("\n")


def test_an_inner_path_comes_after_the_outer_one_so_that_it_decides():
    wanted = [
        "(deny file-write*)",
        '(allow file-read* (subpath "/u/shop"))',
        '(deny file-read* file-write* (subpath "/t/jobs"))',
        '(allow file-read* (subpath "/t/jobs/one"))',
        '(deny file-read* file-write* (subpath "/u/shop/.git/vibe"))',
        '(allow file-read* file-write* (subpath "/t/jobs/one/cell"))',
    ]
    assert [rule for rule in rules() if rule in wanted] == wanted


def test_a_verifier_has_only_the_loopback_and_its_own_sockets():
    assert [rule for rule in rules(sockets=[Path("/db")]) if "network" in rule] == [
        "(deny network-outbound)",
        '(allow network-outbound (remote ip "localhost:*"))',
        '(allow network-outbound (remote unix-socket (subpath "/t/jobs/one/cell")))',
        '(allow network-outbound (remote unix-socket (subpath "/db")))',
    ]
    assert '(allow network-outbound (remote ip "*:*"))' in rules(network=True)


def test_a_path_stays_text():
    assert r'(allow file-read* file-write* (subpath "/é\"))\\"))' in rules(shared=[Path('/é"))\\')])
