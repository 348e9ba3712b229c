import select

from django.db import DEFAULT_DB_ALIAS, connections


def limit_lock_waits(seconds: int) -> None:
    """Make this process's later connections raise `OperationalError` rather than wait longer for a lock."""
    database = connections[DEFAULT_DB_ALIAS]
    options = database.settings_dict["OPTIONS"]
    if database.vendor == "postgresql":
        options["options"] += f" -c lock_timeout={seconds}s"
    else:
        options["timeout"] = seconds


def drop_if_closed_by_server() -> None:
    """Forget a PostgreSQL connection that a restart has ended, so that the next query opens a new one.

    An idle connection is readable only when the server has said goodbye. Asking costs no round trip.
    """
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "postgresql" or not database.connection or database.in_atomic_block:
        return
    if database.connection.closed or _is_readable(database.connection.fileno()):
        database.close()


def _is_readable(descriptor: int) -> bool:
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(0))
