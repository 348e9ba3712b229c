from django.db import migrations, models


def mark_host_bound(apps, schema_editor):
    """Under version 1 of the rules, a time was inconclusive only when the host had set it."""
    Verdict = apps.get_model("runs", "Verdict")
    Verdict.objects.filter(outcome="inconclusive", measured_ns__isnull=False).update(doubt="host_bound")


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0006_attached_files"),
    ]

    operations = [
        migrations.AddField(
            model_name="verdict",
            name="bound_ns",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="verdict",
            name="doubt",
            field=models.CharField(blank=True, default="", max_length=20),
        ),
        migrations.AddField(
            model_name="verdict",
            name="replayed",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="verdict",
            name="speedup",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="verdict",
            name="speedup_high",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="verdict",
            name="speedup_low",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="verdict",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("reproduced", "Reproduced"),
                    ("slower", "Slower"),
                    ("faster", "Faster"),
                    ("inconclusive", "Inconclusive"),
                    ("incorrect", "Incorrect"),
                    ("other_hardware", "Other hardware"),
                    ("unconfirmed", "Correct, time not confirmed"),
                ],
                max_length=20,
            ),
        ),
        migrations.RunPython(mark_host_bound, migrations.RunPython.noop),
    ]
