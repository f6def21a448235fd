"""Writes docs/commands.md from the commands' own help: python -m scripts.commands"""

from pathlib import Path

import click

from aan.cli.main import cli

PAGE = Path(__file__).resolve().parent.parent / "docs" / "commands.md"
HEAD = """\
# Commands

`python -m scripts.commands` writes this page from `--help`.

Commands print for people, and JSON with `--json`. `emit`, `worker`, `status`, `retry-dead` and `replies` also
print JSON whenever stdout is not a terminal. An ID is any unique prefix. The exit status is 0 for success, 1
for a refusal or a failure, with the cause on stderr, and 2 for a usage error. `aan hook` always exits 0.
"""


def sections(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for word in command.list_commands(context) if isinstance(command, click.Group) else ():
        if not (child := command.get_command(context, word)).hidden:
            yield from sections(child, word, context)


def page():
    return HEAD + "".join(sections(cli, "aan"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
