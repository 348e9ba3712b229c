"""What an index and a runner that joins it agree on."""

from typing import Annotated, TypedDict

from pydantic import StringConstraints

from kernelindex_kit.records.values import Text100, Text200

# An invitation's link is the address of its page, then "#" and the secret. Browsers never send what follows a "#".
SECRET_PREFIX = "kij_"
SECRET = rf"^{SECRET_PREFIX}[0-9a-f]{{48}}$"
# The index refuses a runner that asks for a job more often.
LEAST_SECONDS_BETWEEN_POLLS = 1


class Invited(TypedDict):
    secret: Annotated[str, StringConstraints(pattern=SECRET)]


class Enrolment(Invited):
    # Empty to let the index choose one.
    name: Text100
    hardware: Text200
