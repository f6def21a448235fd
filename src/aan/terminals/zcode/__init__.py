"""Fills in ZCode's task search, through macOS accessibility. No link opens one of its tasks."""

import os
import re
import sys
from collections.abc import Callable

from aan.core.sessions import Session
from aan.errors import AanError
from aan.terminals import commands, tabs
from aan.terminals.protocol import Env

BUNDLE = "dev.zcode.app"


def searcher(env: Env, session: Session) -> Callable[[], None]:
    """Raises if the task cannot be searched for."""
    # A shortened or redacted title is not the real one, but its longest whole stretch is part of that.
    words = max(re.split(r"…|=?\[[a-z ]*(?:redacted|omitted)\]", session.title), key=len).strip()
    if not re.fullmatch("sess_[A-Za-z0-9-]+", session.session_id) or not os.path.isabs(session.project):
        raise AanError("It is not a task of a local ZCode workspace.", "invalid_link")
    if not words or not words.isprintable():
        raise AanError("It has no title to search ZCode for.", "no_title")
    if sys.platform != "darwin":
        raise AanError(f"aan can search ZCode only on macOS. Search its tasks for: {words}", "no_app")

    def search() -> None:
        # A process of its own: AppKit needs the main thread, and its memory would stay in the service.
        said = commands.run(env, *tabs.python(), "aan.terminals.zcode.search", words, seconds=60)
        if problem := said.strip():
            code, _, message = problem.partition(" ")
            raise AanError(message, code)

    return search
