"""Runs the command line as `python -m automation.cli`."""

from automation.cli.main import main

if __name__ == "__main__":
    main()
