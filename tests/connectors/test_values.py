from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors import values
from connectors.item import Item, Reference

# Low surrogates are how Python spells the bytes of a name that is not UTF-8.
texts = st.text(st.characters(codec="utf-8") | st.sampled_from("\0\udc80\udcff"))
zones = st.none() | st.integers(-86399, 86399).map(lambda s: timezone(timedelta(seconds=s)))
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    texts,
    st.decimals(),
    st.binary(),
    st.datetimes(timezones=zones).map(lambda value: value.replace(fold=0)),
    st.dates(),
    st.times(timezones=zones).map(lambda value: value.replace(fold=0)),
    st.timedeltas(),
    st.uuids(),
)
keys = texts | st.sampled_from(["$dict", "$decimal", "$bytes", "$float", "$other"])
any_value = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner, max_size=3), max_leaves=8
)


@given(any_value)
def test_a_value_comes_back_exactly_from_ascii_text(value):
    text = values.dumps(value)
    assert text.isascii()
    assert "\0" not in text
    # `repr` also tells 1.50 from 1.5 and 0.0 from -0.0, and lets NaN equal itself.
    assert repr(values.loads(text)) == repr(value)


@pytest.mark.parametrize(
    "value", [{"$decimal": "1"}, {"$dict": [["a", 1]]}, {"$dict": {"$bytes": b"x"}}]
)
def test_data_that_looks_like_a_tag_stays_data(value):
    assert values.loads(values.dumps(value)) == value


@given(st.dictionaries(keys, any_value, max_size=3), st.dictionaries(keys, texts, max_size=1))
def test_an_item_encodes_itself_as_the_codec_would(attributes, addresses):
    item = Item("id", "type", "name", "stamp", modified=datetime(2024, 1, 1, tzinfo=UTC))
    item.attributes, item.addresses, item.references = attributes, addresses, [Reference("a", "b")]
    assert item.dumps() == values.dumps(item.record())


def test_a_time_in_the_repeated_autumn_hour_keeps_its_instant():
    second = datetime(2024, 10, 27, 1, 30, fold=1, tzinfo=ZoneInfo("Europe/Lisbon"))
    assert values.loads(values.dumps(second)) == datetime(2024, 10, 27, 1, 30, tzinfo=UTC)


def test_an_unknown_type_is_refused():
    with pytest.raises(TypeError, match="set"):
        values.dumps({"tags": [{1}]})


@given(st.dictionaries(keys, scalars))
def test_a_fingerprint_ignores_the_order_of_keys(value):
    assert values.fingerprint(dict(reversed(value.items()))) == values.fingerprint(value)


def test_values_that_python_calls_equal_have_their_own_fingerprints():
    alike = [1, 1.0, True, Decimal("1"), Decimal("1.0"), "1", b"1", [1], None, "", [], {}]
    assert len(set(map(values.fingerprint, alike))) == len(alike)
