"""The name by which a running client of release 0.1 starts the service."""

import sys

from substrate.service.daemon import main

if __name__ == "__main__":
    main(*sys.argv[1:])
