"""`python -m glconv` is the `glconv` command."""

from glconv.cli import main

if __name__ == "__main__":
    main(prog_name="glconv")
