"""The subcommands of `doorsight`. Each imports its machinery when it runs, so the base install can list them."""
