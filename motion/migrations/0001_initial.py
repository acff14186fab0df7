from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key_check", models.TextField(help_text="Decrypts only under that key.")),
                (
                    "restoring",
                    models.BooleanField(
                        default=False, help_text="A restore has begun, and not ended."
                    ),
                ),
            ],
        ),
    ]
