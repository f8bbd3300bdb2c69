"""An event as a commit message."""

import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inside import launched

from vibegit.model import events as ev
from vibegit.model import message
from vibegit.model.claim import Claim
from vibegit.model.errors import Refusal
from vibegit.model.message import Message
from vibegit.model.plans import Criterion, Spec, Wake
from vibegit.model.proof import Terms

RUN = "impl-20270102-143005-3fa9c1"
TRICKY = st.sampled_from(["\n\n", "\n\nBucket: f\n", "\x1b[2J", "\u202e", "\\u0041", "\\", '"', "\0", "\r", "\x85"])
TEXT = st.lists(st.text(max_size=8) | TRICKY, max_size=4).map("".join)
IDS = st.binary(min_size=20, max_size=20).map(bytes.hex)
MONEY = st.decimals(0, 10**6, places=4)
TERMS = st.builds(Terms, verify=st.none() | TEXT, controls=st.tuples(TEXT), timeout=st.floats(0, 1e6))
SPECS = st.builds(Spec, TEXT, st.tuples(st.builds(Criterion, TEXT, st.just("shell"), TEXT)), budget_usd=MONEY)
EVENTS = st.one_of(
    st.builds(ev.Launched, TEXT, TEXT, IDS, TERMS, st.floats(0, 1e6)),
    st.builds(ev.Ended, st.just("exited"), st.integers(-64, 255), IDS, st.builds(Claim, TEXT), cost_usd=MONEY),
    st.builds(ev.Reviewed, TEXT),
    st.builds(ev.Opened, SPECS, IDS, TERMS),
    st.builds(ev.Revoked, TEXT, TEXT),
)
MESSAGES = st.builds(
    Message,
    st.just(RUN),
    st.lists(IDS, max_size=2).map(tuple),
    st.dictionaries(st.just("report.md"), IDS),
    EVENTS,
    st.just(message.FORMAT),
)


@given(MESSAGES)
def test_what_is_written_reads_back(original):
    text = message.write(original, None)
    assert message.read(text) == original
    message.check_summary(text, original.stream, original.event, None)


@given(MESSAGES)
def test_no_text_acts_on_a_terminal_or_adds_a_trailer(original):
    subject, _, trailers = (text := message.write(original, None).decode()).split("\n\n")
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e]", text)
    assert "\n" not in subject and len(subject) <= 120
    assert trailers == f"Run: {RUN}\nEvent: {original.event.name}\n"


ENDED = message.write(Message(RUN, (), {}, ev.Ended("exited", 7, cost_usd=Decimal(2))), None)


@pytest.mark.parametrize(
    "text",
    [
        b"",
        ENDED.replace(b": 7", b": %d" % 2**64),
        ENDED.replace(b": 7", b": -%d" % 10**30),
        ENDED.replace(b": 7", b": " + b"[" * 100_000),
        ENDED.replace(b'"2"', b'"NaN"'),
        ENDED.replace(b'"2"', b'"1e999999"'),
        ENDED.replace(b'"exited"', b'"\xff"'),
        ENDED.replace(b'"ended"', b'"unsupported"'),
        ENDED.replace(b'"exit_code"', b'"bucket"'),
        ENDED.replace(RUN.encode(), b"../../x"),
        ENDED + b" " * message.LIMIT,
        message.write(Message("cmt-20270102-143005-3fa9c1", (), {}, ev.EpisodeStarted("\0")), None),
        message.write(Message(RUN, (), {}, launched(parent="../x")), None),
        message.write(Message("cmt-20270102-143005-3fa9c1", (), {}, ev.Suspended(Wake("until", "", 2**63))), None),
    ],
    ids=range(14),
)
def test_what_is_no_event_is_malformed(text):
    with pytest.raises(Refusal) as refusal:
        message.read(text)
    assert refusal.value.code == "malformed"


def test_a_later_format_is_placed_but_not_read():
    later = ENDED.replace(b'"format": 1', b'"format": 99, "new": true').replace(b'"ended"', b'"teleported"')
    assert message.read(later) == Message(RUN, (), {}, ev.Unsupported(99), format=99)


def test_an_event_may_hold_only_the_fields_of_its_own_format():
    confined = ENDED.replace(b'"ended"', b'"ended", "sandbox": "landlock"')
    assert message.read(confined.replace(b'"format": 1', b'"format": 2')).event.sandbox == "landlock"
    with pytest.raises(Refusal, match="format 1 has no such field"):
        message.read(confined)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (ENDED + b"Bucket: f\n", "false_bucket"),
        (b"f " + ENDED, "false_bucket"),
        (b" f " + ENDED, "false_bucket"),
        (ENDED + b"Signer: eve ssh-ed25519 AAAA\n", "false_trailers"),
        (ENDED.replace(b"Event: ended", b"Event: sealed"), "false_trailers"),
    ],
    ids=range(5),
)
def test_the_subject_and_trailers_say_only_what_the_event_does(text, code):
    with pytest.raises(Refusal) as refusal:
        message.check_summary(text, RUN, message.read(text).event, None)
    assert refusal.value.code == code
