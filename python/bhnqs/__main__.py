"""`python -m bhnqs` is the command line."""

from bhnqs.cli import main

if __name__ == "__main__":
    main(prog_name="bhnqs")
