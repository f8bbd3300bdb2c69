"""aider."""

import re
from collections.abc import Iterator
from decimal import Decimal

from vibegit.agents.base import KnownAgent, State
from vibegit.agents.events import Reader, Step, money
from vibegit.model.config import Agent

_USAGE = re.compile(r"Tokens: (?:[\d.]{1,9}k? [a-z ]{4,12}[,.] ?)+")
_COUNT = re.compile(r"(\d+(?:\.\d+)?)(k?) (?:sent|received)")
_UNITS = {"": 1, "k": 1000}
_COST = re.compile(r"(?:Tokens: .{0,200})?Cost: \$[\d.]+ message, \$(\d{1,9}\.\d{1,12}) session\.")
_ERROR = re.compile(r"litellm\.\w*(?:Error|Timeout)\b|Model \S+ has hit a token limit")
_NO_KEY = "No LLM model was specified and no API keys were provided."


class _Reader(Reader):
    """It prints prose, and exits 0 whatever happened. Its token counts are rounded."""

    def _line(self, line: str) -> Iterator[Step]:
        self._remember(line)
        if usage := _USAGE.match(line):
            used = sum(int(Decimal(number) * _UNITS[unit]) for number, unit in _COUNT.findall(usage[0]))
            self.tokens = (self.tokens or 0) + used
            self.error = None
        if cost := _COST.match(line):
            self.cost = money(Decimal(cost[1]))
        if line == _NO_KEY:
            self.finished = True  # it goes on to wait for a sign-in through a browser
            yield self._failed(line)
        elif _ERROR.match(line):
            yield self._failed(line)
        else:
            yield Step("text", line)


AGENT = KnownAgent(
    preset=Agent(
        # --yes-always would also agree to analytics, to upgrades, and to fetching or opening any address it sees.
        command=(
            "aider", "--message-file", "{brief}", "--file", "{report}", "--test-cmd=({verify}) && git vibe check",
            "--auto-test", "--yes-always", "--no-auto-commits", "--no-gitignore", "--no-pretty", "--no-fancy-input",
            "--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-detect-urls",
        ),
        env={"BROWSER": "true"},
        ignore=("/.aider.*.history*", "/.aider.tags.cache.*"),
        events="aider",
        install="uv tool install --python 3.12 aider-chat",
        login="set your provider's key, such as ANTHROPIC_API_KEY or OPENAI_API_KEY",
    ),
    reader=_Reader,
    state=State(folder=".aider", logins=("oauth-keys.env",), scratch=("caches",), beside=(".aider.conf.yml",)),
)  # fmt: skip
