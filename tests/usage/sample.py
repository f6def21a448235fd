"""Made-up usage, booked without files."""

import os
import random

from aan.agents.metering import Entry, Owner
from aan.context import Context
from aan.usage.booking import Clerk
from aan.usage.prices import DAY

_MODELS = (
    ("claude", "claude-opus-4-5"), ("claude", "claude-sonnet-4-5"), ("codex", "gpt-5-codex"),
    ("gemini", "gemini-2.5-pro"), ("kimi", "kimi-k2.5"),
)  # fmt: skip
_PROJECTS = ("shop", "billing-api", "docs", "mobile", "infra")


def fill(ctx: Context) -> None:
    """Book 26 weeks of sessions."""
    pick, now, clerk = random.Random(26), ctx.clock(), Clerk(ctx)
    clerk.reprice()
    for age in range(182):
        resting = age > 1 and ((now // DAY - age) % 7 in (2, 3) or pick.random() < 0.1)
        for n in range(pick.random() < 0.2 if resting else pick.randint(2, 5)):
            (agent, model), name = pick.choices(_MODELS, (5, 3, 4, 1, 1))[0], f"sample-{age}-{n}"
            project = os.path.join(ctx.paths.home, "code", pick.choices(_PROJECTS, (6, 4, 2, 2, 1))[0])
            at, entries = now - age * DAY - pick.uniform(1, 8) * 3600, []
            for step in range(pick.randint(5, 60)):
                at = min(now, at + pick.uniform(10, 50) + (pick.uniform(0, 900) if step % 12 == 0 else 0))
                counts = (
                    pick.randint(5, 400),
                    pick.randint(500, 4000),
                    15000 + 2000 * step,
                    pick.randint(50, 900),
                )
                entries.append(Entry(f"{name} {step}", at, name, model, *counts))
                entries += [Entry(f"{name} turn {step}", at, name)] * (step % 12 == 0)
            clerk.take(agent, entries, [Owner(name, project, "user")])
    clerk.flush()
