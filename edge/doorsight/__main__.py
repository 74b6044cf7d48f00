"""`python -m doorsight` is `doorsightd`."""

from doorsight.service.cli import main

main()
