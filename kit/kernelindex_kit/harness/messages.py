"""What the harness's processes agree on about the messages between them."""

import signal
from typing import TypedDict

LONGEST_MESSAGE = 1 << 17

STOP = b"stop"
# A launcher's answers to `STOP`. The second says that the system had killed the job's process already.
ENDED = b"ended"
WAS_KILLED = b"was killed"
# The exit codes of a killed process. Bubblewrap and `isolate` pass a signal on as 128 more than its number.
KILLED_CODES = (-signal.SIGKILL, 128 + signal.SIGKILL)


class Order(TypedDict):
    """Tells a launcher to start a job."""

    home: str
    # The paths that the sandbox shows, if the job is to have namespaces of its own inside it.
    isolate_showing: list[str] | None
