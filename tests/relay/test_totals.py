from datetime import date, timedelta

from aan.relay import totals
from aan.usage import hosts
from aan.usage.records import DailyTotal, DailyTotals


def test_a_long_history_arrives_in_pieces_and_then_only_the_days_that_changed(pair, user, monkeypatch):
    days = [(date(2026, 1, 1) + timedelta(n // 3)).isoformat() for n in range(90)]
    counted = [
        DailyTotal(date=day, source="pi", model=f"m{n % 3}", project="p", origin="user", output=1)
        for n, day in enumerate(days)
    ]
    monkeypatch.setattr(totals, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(hosts, "export", lambda _: DailyTotals("2000-01-01", counted))
    counter = totals.Counter(pair.there, lambda: None)
    pair.settle()
    pair.deliver(*(first := counter.due(wait=True)))
    counted[-1].output = 11
    pair.deliver(*(second := counter.due(wait=True)))
    assert len(first) > 5 and len(second) == 2 and days[-4].encode() not in second[0]
    report = user.json("report", "--host", "box", "--since", days[0], "--until", days[-1])
    assert report["totals"]["output"] == 100
