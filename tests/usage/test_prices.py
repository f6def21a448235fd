"""Costs, against genai-prices' own arithmetic."""

import random
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import genai_prices
import pytest
from genai_prices.data import providers

from aan.agents.metering import Entry, Owner
from aan.store import database, usage
from aan.usage import booking, catalog, prices, upkeep
from tests.support.spending import SONNET, built, reply, transcript, write


def names(clause):
    """Model names that a rule of the price data matches."""
    kind, value = next(iter(vars(clause).items()))
    if kind == "or_":
        return [name for part in value for name in names(part)]
    return [] if kind in ("and_", "regex") else [value]


def listed(model, at, fresh, write, cache, output, long_write=0, searches=0, tariff=""):
    counts = {"input_tokens": fresh + write + cache, "output_tokens": output, "cache_read_tokens": cache}
    counts |= {"cache_write_tokens": write, "cache_write_1h_tokens": long_write, "web_searches": searches}
    context = dict([tariff.split("=")]) if tariff else None
    found = genai_prices.calc_price(
        genai_prices.Usage(**counts),
        model,
        genai_request_timestamp=datetime.fromtimestamp(at, UTC),
        price_context=context,
    )
    return float(found.total_price), found.model_price


@pytest.mark.parametrize("understood", [True, False])
def test_every_model_of_the_agents_providers_costs_what_the_library_says(ctx, monkeypatch, understood):
    if not understood:
        monkeypatch.setattr(catalog, "providers", lambda: None)
    pick, clerk, expected = random.Random(6), booking.Clerk(ctx), {}
    makers = [
        p
        for p in providers
        if p.id in ("anthropic", "openai", "google", "deepseek", "moonshotai", "zhipuai", "x-ai", "minimax")
    ]
    for model in sorted(
        {name for p in makers for m in p.models for name in names(m.match) if "/" not in name}
    ):
        for n in range(4):
            at, write = pick.randrange(1767225600, 1830000000), pick.randrange(5000)
            whole = pick.choice([9000, 128001, 199999, 200000, 200001, 272000, 272001, 600000])
            counts = (100, write, whole - write - 100, pick.randrange(9000), write // 3, n % 2)
            tariff = pick.choice(["", "", "speed=fast", "service_tier=priority", "service_tier=flex"])
            try:
                cost, price = listed(model, at, *counts, tariff)
            except LookupError:
                continue
            if price.input_mtok is not None and not price.requests_kcount:
                expected[model] = expected.get(model, 0) + cost
                clerk.take(
                    "pi", [Entry(f"{model} {n}", at, "s", model, *counts, tariff)], [Owner("s", "", "user")]
                )
    clerk.flush()
    assert len(expected) > 300
    assert {share.name: share.cost_usd for share in built(ctx).models} == pytest.approx(expected, abs=1e-7)


def test_a_tier_is_decided_for_each_request_not_for_the_day(ctx, home):
    sizes = {"m1": 150_000, "m2": 150_000, "m3": 250_000}
    hour = {"cache_creation": {"ephemeral_1h_input_tokens": 15}}
    write(
        transcript(home), *(reply(m, usage={"cache_read_input_tokens": n, **hour}) for m, n in sizes.items())
    )
    short = 100 * 3 + 5 * 3.75 + 15 * 6 + 150_000 * 0.3 + 10 * 15
    long = 100 * 6 + 5 * 7.5 + 15 * 12 + 250_000 * 0.6 + 10 * 22.5
    assert built(ctx).totals.cost_usd == pytest.approx((2 * short + long) / 1e6)


def test_an_unknown_model_is_unpriced_never_free(ctx, home):
    write(transcript(home), reply("m1", model="home-made"))
    found = built(ctx)
    assert (found.totals.cost_usd, found.totals.unpriced_tokens) == (None, 1130)
    write(transcript(home), reply("m2"))
    found = built(ctx)
    assert found.totals.cost_usd > 0 and found.totals.unpriced_tokens == 1130
    assert {s.name: s.cost_usd is None for s in found.models} == {"home-made": True, SONNET: False}
    assert any("home-made" in check.finding and "[prices." in check.fix for check in upkeep.checks(ctx))


def test_the_persons_prices_apply_to_the_past_and_beat_the_list(user, ctx, home):
    write(transcript(home), reply("m1", model="local/Home-Made"), reply("m2"))
    built(ctx)
    user.configure(
        "[prices]\nhome-made = {input = 2, output = 10, cache_read = 0.5}\n"
        f'"{SONNET}" = {{input = 0, output = 0}}'
    )
    found = built(ctx)
    assert {s.name: s.cost_usd for s in found.models} == {"local/Home-Made": pytest.approx(840e-6), SONNET: 0}
    assert found.totals.unpriced_tokens == 0


def test_newer_price_data_prices_deleted_history_again(ctx, home, monkeypatch):
    write(transcript(home), reply("m1"), reply("m2", at="2026-04-01T00:00:00Z"))
    with monkeypatch.context() as patch:
        patch.setattr(catalog, "find", lambda known, model: None)
        assert built(ctx).totals.cost_usd is None
    transcript(home).unlink()
    database.put(ctx.db, usage.EDITION, "an older release")
    assert built(ctx).totals.cost_usd == pytest.approx(2 * (300 + 75 + 300 + 150) / 1e6)


@pytest.mark.parametrize(
    "name",
    [
        "anthropic/claude-sonnet-4.5",
        "GLM-4.6",
        "openai/gpt-5-20250807",
        "kimi-k2.5",
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    ],
)
def test_names_as_agents_write_them_have_a_price(name):
    """From the stand-ins. If a new release of the data fails this, it is still priced, but slowly."""
    assert prices.card(name).standard


def test_a_gateways_free_variant_does_not_get_the_makers_price():
    assert prices.card("deepseek/deepseek-r1").is_priced
    assert not prices.card("deepseek/deepseek-r1:free").is_priced


@pytest.fixture
def release(tmp_path):
    """A folder with a copy of genai-prices, to be changed and put first on the path."""
    shutil.copytree(Path(genai_prices.__file__).parent, tmp_path / "release" / "genai_prices")
    return tmp_path / "release"


def cost(user, path):
    words = ("report", "--since", "2026-03-03")
    return user.json(*words, env={"PYTHONPATH": str(path)})["totals"]["cost_usd"]


NEW_FIELD = """
@dataclass
class StartDateConstraint(StartDateConstraint):
    end_date: date | None = None

    def active(self, at):
        return super().active(at) and (not self.end_date or at.date() < self.end_date)
"""
UPGRADES = {
    "a new price": "ModelPrice(output_mtok=Decimal(7))",
    "a new kind of price": "ModelPrice(output_mtok=Decimal(5), requests_kcount=Decimal('0.02'))",
    "a new field": """[
        ConditionalPrice(prices=ModelPrice(output_mtok=Decimal(7))),
        ConditionalPrice(
            constraint=StartDateConstraint(datetime.date(2026, 1, 1), end_date=datetime.date(2026, 2, 1)),
            prices=ModelPrice(output_mtok=Decimal(1)),
        ),
    ]""",
}


@pytest.mark.parametrize("news", UPGRADES)
def test_an_upgrade_of_the_library_gives_its_own_result(user, home, release, news):
    write(transcript(home), reply("m1"))
    assert cost(user, release) == pytest.approx(825e-6)
    package = release / "genai_prices"
    write(package / "types.py", NEW_FIELD.encode())
    (package / "data.py").write_text(
        "import datetime\nfrom decimal import Decimal\nfrom .types import *\n"
        "claude = ClauseContains(contains='claude')\n"
        f"models = [ModelInfo(id='m', match=claude, prices={UPGRADES[news]})]\n"
        "providers = [Provider(id='anthropic', name='', api_pattern='', model_match=claude, models=models)]\n"
    )
    assert cost(user, release) == pytest.approx(70e-6)


def test_the_prices_may_be_in_an_archive(user, home, tmp_path):
    """As in the app bundle, there is no data.py on the disk, and no source."""
    with zipfile.PyZipFile(tmp_path / "libraries.zip", "w") as archive:
        archive.writepy(Path(genai_prices.__file__).parent)
    write(transcript(home), reply("m1"))
    assert cost(user, tmp_path / "libraries.zip") == pytest.approx(825e-6)
