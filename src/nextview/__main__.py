"""`python -m nextview`."""

from nextview.cli import main

if __name__ == "__main__":
    main()
