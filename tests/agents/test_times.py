"""The times in agents' files."""

from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aan.agents.reading import epoch

ZONES = st.none() | st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))


@given(st.datetimes(datetime(1971, 1, 1), datetime(2200, 1, 1), timezones=ZONES))
def test_a_time_is_right_to_the_microsecond_in_any_zone_or_none(moment):
    assert epoch(moment.isoformat()) == pytest.approx(moment.replace(fold=0).timestamp(), abs=1e-6, rel=0)


@pytest.mark.parametrize("text", ["", "soon", "2026-13-01T00:00:00Z"])
def test_what_is_no_time_gives_the_default(text):
    assert epoch(text, 7.0) == 7.0
