"""The `ferreco` command: the Rust command line, with ROOT and Dask plugged in."""

import signal
import sys

from ferreco import _native


def main() -> None:
    # The command answers Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["ferreco", *sys.argv[1:]]))
