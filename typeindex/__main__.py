"""The `typeindex` command."""

import gc
from typing import NoReturn


def main() -> NoReturn:
    # Imports make many objects and no garbage, so the collector waits until the command starts it.
    gc.disable()
    from typeindex.cli import main as command_line

    command_line.main()


if __name__ == "__main__":
    main()
