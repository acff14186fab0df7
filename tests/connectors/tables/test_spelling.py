from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.tables.columns import join, split
from connectors.tables.spelling import read_date, read_flag, read_number


@pytest.mark.parametrize(
    "text",
    [
        *("2020-04-23", "20200423", "2020/4/23", "23.4.2020", "23/04/2020", "4/23/20"),
        *("23-Apr-20", "April 23rd, 2020", "Thursday, 23 April 2020", "23 de abril de 2020"),
    ],
)
def test_a_date_is_read_in_its_usual_spellings(text):
    assert read_date(text) == date(2020, 4, 23)


def test_a_time_has_a_zone_only_if_it_names_one():
    assert read_date("3.4.2020 3:04 PM") == datetime(2020, 4, 3, 15, 4)
    assert read_date("2020-04-03T12:00:00.5+02:00") == datetime(2020, 4, 3, 10, 0, 0, 500000, UTC)


def test_day_or_month_first_is_never_guessed():
    assert read_date("03/04/2020", "dmy") == date(2020, 4, 3)
    assert read_date("03/04/2020", "mdy") == date(2020, 3, 4)
    with pytest.raises(ValueError, match="Set date_order"):
        read_date("03/04/2020")
    with pytest.raises(ValueError, match="not a date with date_order mdy"):
        read_date("23/04/2020", "mdy")


@pytest.mark.parametrize(
    "text", ["", "7", "43944", "May 2020", "2020-02-30", "1.2.3", "3 jui 2020"]
)
def test_what_is_no_whole_date_is_refused(text):
    with pytest.raises(ValueError, match="is not a date"):
        read_date(text)


@pytest.mark.parametrize(
    "text", ["1234.5", "1,234.5", "1.234,5", "1234,5", "1\xa0234,5", "1'234.5", "1.2345E+3"]
)
def test_a_number_is_read_in_its_usual_spellings(text):
    assert read_number(text) == Decimal("1234.5")


def test_a_lone_comma_before_three_digits_is_never_guessed():
    assert (read_number("1,234", "point"), read_number("1,234", "comma")) == (
        1234,
        Decimal("1.234"),
    )
    assert (read_number("1.234"), read_number("1.234", "comma")) == (Decimal("1.234"), 1234)
    with pytest.raises(ValueError, match="Set decimal_mark"):
        read_number("1,234")


@pytest.mark.parametrize("text", ["", "nan", "1,2,3", "12 34", "5 kg", "1e9999"])
def test_what_is_no_number_is_refused(text):
    with pytest.raises(ValueError, match="is not a number"):
        read_number(text)


def test_flags():
    assert list(map(read_flag, ["Yes", " FALSE", "1", "n"])) == [True, False, True, False]
    with pytest.raises(ValueError, match="not true or false"):
        read_flag("maybe")


@given(st.lists(st.text(' ;|"\na')), st.sampled_from([";", "; ", "||", " ", "\n"]))
def test_joined_values_split_into_the_same(values, separator):
    assert split(join(values, separator), separator) == values
