from django.db import migrations


def mark_host_bound(apps, schema_editor):
    """The first release's verdicts get their measured times in 0003, which can run after `runs` looks for them."""
    Verdict = apps.get_model("runs", "Verdict")
    timed_and_inconclusive = Verdict.objects.filter(version=1, outcome="inconclusive", measured_ns__isnull=False)
    timed_and_inconclusive.update(doubt="host_bound")


class Migration(migrations.Migration):
    dependencies = [("reruns", "0006_coverage"), ("runs", "0007_verdict_rules_2")]
    operations = [migrations.RunPython(mark_host_bound, migrations.RunPython.noop)]
