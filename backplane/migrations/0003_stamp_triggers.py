"""From here on the database renews stamps. `migrate` adds the triggers themselves, from the models' `shown_on`."""

from django.db import migrations

RENEW_STAMP = """
    CREATE FUNCTION backplane_renew_stamp(stale_scope text) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO backplane_stamp (scope, value) VALUES (stale_scope, (random() * 2 ^ 62)::bigint + 1)
        ON CONFLICT (scope) DO UPDATE SET value = excluded.value;
    END $$
"""
# Its argument is the scope.
STALE_STATEMENT = """
    CREATE FUNCTION backplane_stale_statement() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF TG_OP IN ('INSERT', 'TRUNCATE') THEN
            PERFORM backplane_renew_stamp(TG_ARGV[0]);
        ELSIF EXISTS (SELECT FROM changed_rows) THEN
            PERFORM backplane_renew_stamp(TG_ARGV[0]);
        END IF;
        RETURN NULL;
    END $$
"""
# Its arguments are the scope and the key column, which may be ''.
STALE_ROW = """
    CREATE FUNCTION backplane_stale_row() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        old_key text := to_jsonb(OLD) ->> TG_ARGV[1];
        new_key text := to_jsonb(NEW) ->> TG_ARGV[1];
    BEGIN
        PERFORM backplane_renew_stamp(concat_ws(':', TG_ARGV[0], coalesce(new_key, old_key)));
        IF old_key <> new_key THEN
            PERFORM backplane_renew_stamp(concat_ws(':', TG_ARGV[0], old_key));
        END IF;
        RETURN NULL;
    END $$
"""


def create_functions(apps, schema_editor):
    if schema_editor.connection.vendor == "postgresql":
        for statement in (RENEW_STAMP, STALE_STATEMENT, STALE_ROW):
            schema_editor.execute(statement, params=None)


def drop_functions(apps, schema_editor):
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute(
            "DROP FUNCTION backplane_stale_row, backplane_stale_statement, backplane_renew_stamp CASCADE"
        )


class Migration(migrations.Migration):
    dependencies = [("backplane", "0002_cache_table")]
    operations = [migrations.RunPython(create_functions, drop_functions)]
