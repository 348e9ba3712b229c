import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import runs.models.manifested


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0005_needless_supersessions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AttachedFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("manifest_digest", runs.models.manifested.KeyField(max_length=71)),
                ("role", models.CharField(max_length=20)),
                ("attached_at", models.DateTimeField()),
                ("in_use", models.BooleanField()),
            ],
        ),
        migrations.AddField(
            model_name="artifact",
            name="license",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="artifact",
            name="notice",
            field=models.CharField(blank=True, max_length=2000),
        ),
        migrations.AddField(
            model_name="artifact",
            name="origin_url",
            field=models.CharField(blank=True, max_length=2000),
        ),
        migrations.AddField(
            model_name="artifact",
            name="supplied_by",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="supplied_files",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="artifact",
            index=models.Index(
                condition=models.Q(("supplied_by__isnull", False)), fields=["supplied_by"], name="artifact_supplier"
            ),
        ),
        migrations.AddField(
            model_name="attachedfile",
            name="artifact",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="attached_as", to="runs.artifact"
            ),
        ),
        migrations.AddConstraint(
            model_name="attachedfile",
            constraint=models.UniqueConstraint(fields=("manifest_digest", "role", "artifact"), name="attached_once"),
        ),
        migrations.AddConstraint(
            model_name="attachedfile",
            constraint=models.UniqueConstraint(
                condition=models.Q(("in_use", True)), fields=("manifest_digest", "role"), name="one_attached_in_use"
            ),
        ),
    ]
