from django.db import models


class Installation(models.Model):
    """The one row that ties a database to the secret key that it was set up with."""

    key_check = models.TextField(help_text="Decrypts only under that key.")
    restoring = models.BooleanField(default=False, help_text="A restore has begun, and not ended.")

    def __str__(self) -> str:
        return "This installation"
