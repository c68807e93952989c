"""`python -m src.query`: `qksweep-query` from this checkout, whichever copy is installed."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parent))
    from qksweep.cli.query import main

    main()
