from hypothesis import given, settings
from hypothesis import strategies as st

from infoflow._plot.names import short_names

WORDS = st.sampled_from(["overall_", "score_", "a", "b", "satisfaction_with_"])
NAMES = st.lists(st.lists(WORDS, max_size=12).map("".join), unique=True, max_size=9)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(NAMES, st.sampled_from([12, 24, 48]))
def test_names_stay_apart_and_fit(names, longest):
    short = short_names(names, longest)
    assert len(set(short)) == len(names)
    for name, text in zip(names, short, strict=True):
        assert text == name if len(name) <= longest else len(text.partition(" #")[0]) <= longest
