"""`python -m src.query`: the same as `qksweep-query`."""

from qksweep.query.cli import main

if __name__ == "__main__":
    main()
