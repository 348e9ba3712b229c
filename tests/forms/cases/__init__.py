"""Every form outside the admin's decisions, filled in and ready to send. Importing a module registers its cases."""

from tests.forms.cases import account, follows, notes, reruns, signing_in, submissions
from tests.forms.cases.case import CASES

__all__ = ["CASES", "account", "follows", "notes", "reruns", "signing_in", "submissions"]
