"""`python -m doorsight` is `doorsightd`."""

from doorsight.cli import main

main()
