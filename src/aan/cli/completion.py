"""aan completion"""

import click
lazy from click.shell_completion import shell_complete


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(invocation: click.Context, shell: str) -> None:
    """Print the script that completes aan's commands in a shell.

    \b
    bash:  eval "$(aan completion bash)"   in ~/.bashrc
    zsh:   eval "$(aan completion zsh)"    in ~/.zshrc, after compinit
    fish:  aan completion fish > ~/.config/fish/completions/aan.fish
    """
    shell_complete(invocation.find_root().command, {}, "aan", "_AAN_COMPLETE", f"{shell}_source")
