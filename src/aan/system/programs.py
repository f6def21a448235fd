"""Finds programs, also from a login service, whose PATH is bare."""

import glob
import os
import re
import shutil
from collections.abc import Mapping
lazy import subprocess

_IN_HOME = (
    ".local/bin", "bin", ".claude/local", ".opencode/bin", ".kimi-code/bin", ".bun/bin", ".cargo/bin",
    ".npm-global/bin", ".volta/bin", ".asdf/shims", ".local/share/mise/shims", ".local/share/pnpm",
    ".nix-profile/bin", ".nvm/versions/node/*/bin", ".local/share/fnm/aliases/default/bin", "Library/pnpm",
    "AppData/Roaming/npm", "AppData/Local/agy/bin", "scoop/shims",
)  # fmt: skip
SYSTEM_FOLDERS = "/opt/homebrew/bin:/usr/local/bin:/home/linuxbrew/.linuxbrew/bin"


def search_path(env: Mapping[str, str]) -> str:
    """PATH, then the PATH that setup saw, then the folders that installers use."""
    home = glob.escape(env.get("HOME") or env.get("USERPROFILE") or os.devnull)
    usual = [*sorted(glob.glob(f"{home}/{name}"), reverse=True) for name in _IN_HOME]
    system = env.get("AAN_SYSTEM_FOLDERS", SYSTEM_FOLDERS).split(":")
    return os.pathsep.join(filter(None, [env.get("PATH"), env.get("AAN_SAVED_PATH"), *usual, *system]))


def find(name: str, env: Mapping[str, str]) -> str | None:
    return shutil.which(name, path=env.get("PATH", "")) or shutil.which(name, path=search_path(env))


def version(name: str, env: Mapping[str, str]) -> tuple[int, ...] | None:
    """What `NAME --version` says. None if it is not installed or does not say."""
    if not (program := find(name, env)):
        return None
    try:
        env = {**env, "PATH": search_path(env)}
        output = subprocess.run([program, "--version"], capture_output=True, input=b"", timeout=30, env=env)
    except OSError, subprocess.TimeoutExpired:
        return None
    found = re.search(rb"(\d+)\.(\d+)\.(\d+)", output.stdout)
    return tuple(map(int, found.groups())) if found else None
