"""Makes `python -m robust_repr` run the `robust-repr` command."""

import sys

from .cli.main import main

if __name__ == "__main__":
    sys.exit(main())
