"""The one kind of error that users are meant to see."""


class DoorsightError(Exception):
    """A fault the user can mend. The message is one line, and names the cause and the remedy."""
