import subprocess
import sys
from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from accounts.limits import PER_HOUR, count_against_limit
from accounts.models import Spending
from backplane.refusal import Refusal
from tests.records import make_user
from tests.servers import ROOT


def test_a_limit_says_when_to_retry_and_holds_for_one_user_and_action(user):
    then = timezone.now() - timedelta(minutes=45)
    Spending.objects.bulk_create(
        Spending(user=user, action="reports", spent_at=then) for _ in range(PER_HOUR["reports"])
    )
    with pytest.raises(Refusal, match="Try again in 15 minutes") as refused:
        count_against_limit(user=user, action="reports")
    assert (refused.value.status, round(refused.value.retry_after / 60)) == (429, 15)
    count_against_limit(user=user, action="notes")
    count_against_limit(user=make_user("grace"), action="reports")
    Spending.objects.update(spent_at=then - timedelta(minutes=15))
    count_against_limit(user=user, action="reports")


SPENDER = """
from concurrent.futures import ThreadPoolExecutor
from django.db import connection, transaction
from accounts.limits import PER_HOUR, count_against_limit

connection.settings_dict["NAME"] = input()
user = User.objects.get()
print("ready", flush=True)
input()
with ThreadPoolExecutor(4) as pool:
    count = transaction.atomic(count_against_limit)
    tries = [pool.submit(count, user=user, action=action) for action in PER_HOUR for _ in range(4)]
print(*(getattr(each.exception(), "status", each.exception()) for each in tries))
"""


@pytest.mark.server
def test_processes_at_once_share_the_last_two_uses_of_each_limit(transactional_db, user):
    for action, most in PER_HOUR.items():
        Spending.objects.bulk_create(Spending(user=user, action=action) for _ in range(most - 2))
    command = [sys.executable, ROOT / "manage.py", "shell", "--verbosity", "0", "--command", SPENDER]
    spenders = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    for spender in spenders:
        print(connection.settings_dict["NAME"], file=spender.stdin, flush=True)
        assert spender.stdout.readline() == "ready\n"
    for spender in spenders:
        print("go", file=spender.stdin, flush=True)
    outcomes = Counter(word for spender in spenders for word in spender.communicate(timeout=120)[0].split())
    assert outcomes == {"None": 2 * len(PER_HOUR), "429": 10 * len(PER_HOUR)}
    assert Counter(Spending.objects.values_list("action", flat=True)) == PER_HOUR
