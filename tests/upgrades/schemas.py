import sqlite3
import subprocess
from contextlib import closing


def schema_of(index):
    """The statements that would make its tables, indexes and triggers."""
    if index.env.get("DATABASE_URL"):
        dump = subprocess.check_output(["pg_dump", "--schema-only", index.env["DATABASE_URL"]], text=True)
        # The lines that start with a backslash hold a random key.
        return [line for line in dump.splitlines() if not line.startswith("\\")]
    with closing(sqlite3.connect(index.folder / "data/index.sqlite3")) as database:
        rows = database.execute("SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%'")
        return sorted(sql for (sql,) in rows)
