"""The `mcmc-engine` command."""

import signal
import sys

from mcmc_engine._native import command


def main() -> None:
    # Python's handler would keep Ctrl-C from ending a command that has none of its own.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(command(["mcmc-engine", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
