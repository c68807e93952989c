"""`python -m src.run`: the same as `qksweep`."""

from qksweep.run.cli import main

if __name__ == "__main__":
    main()
