from hypothesis import given
from hypothesis import strategies as st

from connectors.text import escape, index_key, unescape

# Pieces that need escaping, and pieces that would pass for an escape beside them.
pieces = st.sampled_from(["\0", "\ud800", "\udcff", "\ufffd", "0000", "fffd", "#"])
texts = st.lists(pieces | st.characters()).map("".join)


@given(texts)
def test_escaping_can_be_undone(text):
    assert unescape(escape(text)) == text


@given(texts)
def test_escaped_text_is_utf8_without_nul(text):
    assert b"\0" not in escape(text).encode()


@given(texts, texts)
def test_escaping_keeps_prefixes(start, rest):
    assert escape(start + rest) == escape(start) + escape(rest)


def test_ordinary_text_is_left_alone():
    assert escape("café/日本語\n100% \\") == "café/日本語\n100% \\"


@given(texts)
def test_long_ids_that_differ_at_the_end_get_short_keys_of_their_own(text):
    first, second = (index_key(text + "x" * 5000 + end) for end in "ab")
    assert first != second
    assert len(first) <= 200


def test_an_id_that_spells_anothers_key_does_not_get_it():
    key = index_key("x" * 5000)
    assert index_key(key) != key
