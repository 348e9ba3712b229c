import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reruns", "0004_remove_rerun_measured_ns"),
    ]

    operations = [
        migrations.AddField(
            model_name="runner",
            name="homepage",
            field=models.URLField(blank=True, help_text="The operator's, which their page links to."),
        ),
        migrations.AddField(
            model_name="runner",
            name="operator_as_typed",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="runner",
            name="polled_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="runner",
            name="standing_by",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("operator", models.CharField(max_length=100)),
                ("homepage", models.URLField(blank=True)),
                ("keep_busy", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "runner",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="invitation",
                        to="reruns.runner",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("runner", None), ("revoked_at", None), _connector="OR"),
                        name="not_both_used_and_revoked",
                    )
                ],
            },
        ),
    ]
