"""Where `doorsightd` starts."""

import signal


def main() -> None:
    # Until there are visits to close, Ctrl-C just ends the process: inside an import, it would print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from doorsight.service.command import run_command
    from doorsight.service.options import doorsightd

    run_command(doorsightd)
