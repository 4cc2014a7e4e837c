"""Real git, without the user's configuration."""

import os
import subprocess

from support.mypy_runs import write


def git(folder, *arguments, date="2024-01-01T00:00:00Z"):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "core.hooksPath=/dev/null"]
    variables = os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date, "GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", *identity, "-c", "protocol.file.allow=always", "-C", folder, *arguments]
    return subprocess.run(command, env=variables, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, files, date="2024-01-01T00:00:00Z"):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Change", date=date)


def repository(folder, files, *options):
    """A new one, with one commit of these files and of what the folder holds."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-b", "main", *options)
    commit(folder, files)
    return folder
