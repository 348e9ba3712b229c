"""All settings. What an operator can set is listed in docs/operating.md."""

from kernelindex.settings.deployment import *  # noqa: F403
from kernelindex.settings.mail import *  # noqa: F403
from kernelindex.settings.signin import *  # noqa: F403
from kernelindex.settings.site import *  # noqa: F403
