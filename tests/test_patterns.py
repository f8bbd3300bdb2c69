"""Path patterns, against the library that reads them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import PathSpec

from vibegit.model.errors import Refusal
from vibegit.model.patterns import Patterns

WORDS = st.sampled_from(["a", "ab", "b.py", "a-b", "*", "**", "a*", "*.py", "?b", "[ab]"])
PATTERNS = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "!", "/", "!/"]),
    st.lists(WORDS, min_size=1, max_size=3).map("/".join),
    st.sampled_from(["", "/"]),
)
PATHS = st.lists(st.sampled_from(["a", "ab", "b.py", "a-b", "b"]), min_size=1, max_size=4).map("/".join)


@given(st.lists(PATTERNS, max_size=4), PATHS)
def test_compiling_only_some_patterns_changes_no_answer(patterns, path):
    whole = PathSpec.from_lines("gitignore", patterns, backend="simple")
    assert Patterns(patterns).decides(path) == whole.check_file(path).include


@pytest.mark.parametrize("pattern", ["!", "[z-a]", "a\\"])
def test_a_faulty_pattern_is_refused_before_any_path_meets_it(pattern):
    with pytest.raises(Refusal):
        Patterns([pattern])
