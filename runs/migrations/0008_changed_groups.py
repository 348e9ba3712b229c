from django.db import migrations, models

import runs.models.manifested


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0007_verdict_rules_2"),
    ]

    operations = [
        migrations.CreateModel(
            name="ChangedGroup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", runs.models.manifested.KeyField(max_length=71)),
            ],
        ),
    ]
