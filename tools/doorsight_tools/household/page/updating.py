"""The page's one action: rebuild the gallery, ask if anything speaks against it, and deliver it."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import msgspec
from msgspec.structs import replace

from doorsight.base.names import legible
from doorsight.errors import DoorsightError
from doorsight_tools.household.comparison import Tally
from doorsight_tools.household.home import Home, StaleError
from doorsight_tools.household.rebuilding import Proposal
from doorsight_tools.household.remote.host import Host

log = logging.getLogger(__name__)

MOST_LISTED = 30


class Update(msgspec.Struct, frozen=True):
    number: int = 0
    stage: Literal["none", "building", "asking", "delivering", "done", "failed"] = "none"
    objections: list[str] = []
    warnings: list[str] = []
    left_out: list[str] = []
    tallies: list[Tally] = []
    people: int = 0
    faults: list[str] = []


class Updater:
    """One update at a time, in a thread of its own, so that answers go on being saved."""

    def __init__(self, home: Home) -> None:
        self._home, self._turn = home, threading.Lock()
        self._proposal: Proposal | None = None
        self._delivers = True
        self.update = Update()

    def start(self, deliver: bool = True) -> None:
        with self._turn:
            if self.update.stage not in ("building", "delivering"):
                self._proposal, self.update = None, Update(self.update.number + 1, "building")
                self._delivers = deliver
                self._run(self._build)

    def settle(self, number: int, accept: bool) -> None:
        with self._turn:
            if (self.update.number, self.update.stage) != (number, "asking") or not (proposal := self._proposal):
                raise StaleError("that update has been settled in another tab")
            self._proposal, self.update = None, replace(self.update, stage="delivering" if accept else "none")
            if accept:
                self._run(lambda: self._adopt(proposal))

    def clear(self) -> None:
        """Drop the last result, which may name somebody who has been forgotten."""
        with self._turn:
            if self.update.stage not in ("building", "delivering"):
                self._proposal, self.update = None, Update(self.update.number)

    def _run(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                if not isinstance(error, DoorsightError | OSError):
                    log.exception("the update failed")
                self.update = replace(self.update, stage="failed", faults=[str(error)])

        threading.Thread(target=guarded, name="update", daemon=True).start()

    def _build(self) -> None:
        home = self._home
        proposal = home.propose(home.survey())
        household = proposal.survey.household
        objections = [f"{name} would no longer be named at all" for name in proposal.lost]
        for host, lost in home.losses_on_hosts(proposal).items() if self._delivers else ():
            objections += [f"{name} would no longer be named by {host}" for name in lost]
        left_out = [
            legible(f"{entry.path.relative_to(household.root)}: {entry.reason}")
            for entry in household.entries
            if entry.reason and not entry.is_spare and entry.rival is None
        ]
        if len(left_out) > MOST_LISTED:
            left_out[MOST_LISTED:] = [f"and {len(left_out) - MOST_LISTED} more, which you can see under People"]
        self.update = replace(
            self.update,
            objections=objections + proposal.setbacks,
            warnings=household.warnings[:MOST_LISTED],
            left_out=left_out,
            tallies=[tally for tally in proposal.tallies if tally.name][:MOST_LISTED],
            people=len(household.people),
        )
        if self.update.objections:
            self._proposal, self.update = proposal, replace(self.update, stage="asking")
        else:
            self._adopt(proposal)

    def _adopt(self, proposal: Proposal) -> None:
        try:
            self._home.adopt(proposal)
        except StaleError:
            self.update = Update(self.update.number, "building")
            self._build()
            return
        self.update = replace(self.update, stage="delivering")
        hosts = self._home.hosts if self._delivers else ()
        with ThreadPoolExecutor() as pool:
            faults = [fault for fault in pool.map(self._deliver, hosts) if fault]
        self.update = replace(self.update, stage="done", faults=faults)

    def _deliver(self, host: Host) -> str:
        try:
            self._home.deliver(host)
        except DoorsightError as error:
            return str(error)
        return ""
