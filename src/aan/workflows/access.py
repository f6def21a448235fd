"""The bearer token that `/v1` takes."""

import re
import secrets
from pathlib import Path

from aan.context import Context
from aan.errors import AanError
from aan.system.files import read_text, write_text

VARIABLE = "AAN_WEBHOOK_TOKEN"


def token_file(ctx: Context) -> Path:
    return Path(ctx.paths.state, "token")


def existing_token(ctx: Context) -> str | None:
    """The one in the environment, or else the one in the file."""
    if (found := ctx.env.get(VARIABLE)) is not None:
        where, fix = VARIABLE, "Set a longer one, or unset it to have one generated."
    elif (found := read_text(token_file(ctx))) is not None:
        found, where, fix = found.strip(), f"The token in {token_file(ctx)}", "Delete it to get a new one."
    else:
        return None
    if not re.fullmatch(r"\S{32,1024}", found):
        message = f"{where} must be 32 to 1024 characters with no whitespace. {fix}"
        raise AanError(message, "webhook_token_required_minimum_32_chars")
    return found


def token(ctx: Context) -> str:
    """With none yet, one is generated into a private file. Only the service calls this, under its lock."""
    if not (found := existing_token(ctx)):
        found = secrets.token_urlsafe(32)
        write_text(token_file(ctx), f"{found}\n")
    return found
