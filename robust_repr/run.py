"""Makes `python -m robust_repr.run` run the command `robust-repr run`."""

import sys

from .cli.main import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
