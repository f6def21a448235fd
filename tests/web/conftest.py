import os
from contextlib import ExitStack
from functools import cache
from unittest import mock

import pytest
from playwright.sync_api import expect

from aan.web import access
from tests.support.browser import chromium
from tests.support.outside import need

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    """One browser for a module. It starts inside a test, so that it sees only the clean environment.

    It cannot last longer: while Playwright runs, no other test can start an event loop in this thread.
    """
    with ExitStack() as stack:

        @cache
        def browser():
            folder = tmp_path_factory.mktemp("web")
            with mock.patch.dict(os.environ, HOME=str(folder), TMPDIR=str(folder)):
                return stack.enter_context(chromium(need("chromium"), folder))

        yield browser


@pytest.fixture
def ctx(user):
    return user.context()


@pytest.fixture
def service(user):
    return user.serve()


@pytest.fixture
def visit(launch, ctx, service):
    """Opens the page in a new profile. A script error, a breach of the policy or a foreign request fails."""
    profiles, faults = [], []

    def visit(url=None, **options):
        profile = launch().new_context(
            **{"viewport": {"width": 400, "height": 700}, "locale": "en-US", **options}
        )
        profiles.append(profile)
        profile.on("weberror", lambda error: faults.append(error.error))
        profile.on(
            "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
        )
        profile.on(
            "request", lambda sent: f"//127.0.0.1:{service.port}/" in sent.url or faults.append(sent.url)
        )
        page = profile.new_page()
        if options.get("service_workers") == "block":
            # Chromium is late in applying a loaded page's first route, and a request can slip past it.
            page.route("**/nothing", lambda route: route.abort())
        page.goto(url or access.login_url(ctx, service.port))
        expect(page.locator(".blank, .row").first).to_be_visible()
        return page

    yield visit
    for profile in profiles:
        profile.close()
    assert not faults
    assert "Traceback" not in service.output, service.output.partition("Traceback")[2][:3000]
