"""When a live frame was taken, judged from when it arrived. It is the same for every kind of camera."""

from collections import deque

STALL_S = 0.3
"""A wait this much longer than usual has let frames queue up."""
PATIENCE_S, CATCHING_UP = 1.0, 0.1
"""A queue drains. Lateness that does not fall by this share of this time is the fault of the camera's clock."""


class ArrivalClock:
    """Each frame is as late as the last, plus the wait for it, less the time by which the camera moved on.

    So frames that sat in a buffer, while the network or this process stood still, are known to be old.
    """

    def __init__(self, asked_s: float) -> None:
        """`asked_s` is when the camera was first asked for frames. Like every time here, by `time.monotonic`."""
        self._arrived_s, self._late_s = asked_s, 0.0
        self._stamp_s: float | None = None
        self._waits_s: deque[float] = deque(maxlen=30)
        self._trial: tuple[float, float] | None = None

    def taken_s(self, arrived_s: float, stamp_s: float | None = None) -> float:
        """`stamp_s` is the camera's own timestamp. Without one, it is taken to keep its recent pace."""
        wait_s = arrived_s - self._arrived_s
        usual_s = sorted(self._waits_s)[-2] if len(self._waits_s) > 1 else 0  # one long wait is not yet a habit
        if stamp_s is None or self._stamp_s is None:
            step_s = sum(min(other_s, usual_s) for other_s in self._waits_s) / max(len(self._waits_s), 1)
        else:
            step_s = stamp_s - self._stamp_s
        if self._late_s < STALL_S or wait_s > step_s / 2:  # a draining queue says nothing of the camera's pace
            self._waits_s.append(wait_s)
        elif stamp_s is None:
            step_s *= 1 - CATCHING_UP  # the pace is a guess, so err towards old
        self._arrived_s, self._stamp_s, self._late_s = arrived_s, stamp_s, max(0, self._late_s + wait_s - step_s)
        if self._trial is None or wait_s > usual_s + STALL_S:
            self._trial = arrived_s, self._late_s
        elif (elapsed_s := arrived_s - self._trial[0]) >= PATIENCE_S:
            if self._trial[1] - self._late_s < CATCHING_UP * elapsed_s:
                self._late_s = 0
            self._trial = arrived_s, self._late_s
        return arrived_s - self._late_s
