"""The `warpgrind` command of a wheel."""

import os
import signal
import sys

from warpgrind import installation


def main() -> None:
    installation.offer_installed_tools()
    # Python ignores these, and the user's program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(installation.COMMAND, ["warpgrind", *sys.argv[1:]])


if __name__ == "__main__":
    main()
