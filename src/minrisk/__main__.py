"""The command as a process of its own. `minrisk.cli.main` runs it within another program."""

import sys

from minrisk.stopping import on_signals


def main() -> int:
    with on_signals():
        from minrisk import cli  # only now, so that Ctrl-C is answered during the import too

        return cli.main()


if __name__ == "__main__":
    sys.exit(main())
