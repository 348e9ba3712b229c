import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reruns", "0005_invitations"),
        ("runs", "0008_changed_groups"),
    ]

    operations = [
        migrations.CreateModel(
            name="GroupCoverage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=100)),
                ("gpu", models.CharField(max_length=200)),
                ("obstacles", models.CharField(blank=True, max_length=200)),
                ("runs", models.IntegerField()),
                (
                    "group",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.group",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Coverage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("gpu", models.CharField(max_length=200)),
                ("obstacles", models.CharField(blank=True, max_length=200)),
                ("runs", models.IntegerField(default=0)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.source"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("source", "gpu", "obstacles"), name="coverage_once")],
            },
        ),
        migrations.CreateModel(
            name="UncheckedRecord",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="runs.run",
                    ),
                ),
                ("source", models.CharField(max_length=100)),
                ("gpu", models.CharField(max_length=200)),
                ("lacks_code", models.BooleanField()),
                ("doubted", models.BooleanField()),
                ("lead", models.FloatField()),
                ("beaten", models.PositiveIntegerField()),
                ("weight", models.FloatField()),
                (
                    "group",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.group",
                    ),
                ),
            ],
            options={
                "ordering": ["-doubted", "-weight", "run_id"],
                "indexes": [
                    models.Index(fields=["-doubted", "-weight", "run"], name="unchecked_first"),
                    models.Index(fields=["source", "gpu", "-doubted", "-weight", "run"], name="unchecked_first_on_gpu"),
                ],
            },
        ),
    ]
