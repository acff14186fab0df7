import re

from django import forms
from django.core.validators import RegexValidator

from connectors.adapters.storage.settings import AddressField, StorageSettings
from connectors.settings import FlagField, PathField, SecretField


class SftpSettings(StorageSettings):
    field_order = ["url", "user", "password", "key_file", "passphrase", "known_hosts", "host_key"]

    url = AddressField("sftp", example="sftp://host/srv/files")
    user = forms.CharField(
        required=False, help_text="The account. By default, the name of the one that runs Motion."
    )
    password = SecretField(required=False)
    key_file = PathField(
        required=False,
        help_text="A private key. Without it or a password: the agent's keys and those in ~/.ssh.",
    )
    passphrase = SecretField(required=False, help_text="For an encrypted key file.")
    known_hosts = PathField(
        required=False, help_text="The host keys to trust. By default ~/.ssh/known_hosts."
    )
    host_key = forms.CharField(
        required=False,
        validators=[
            RegexValidator(
                re.compile(r"^SHA256:[A-Za-z0-9+/]{43}=?$|^(ssh|ecdsa)-\S+ AAAA\S+"),
                "Expected a fingerprint, as in SHA256:…, or a public key, as in ssh-ed25519 AAAA…",
            )
        ],
        help_text="The one key to trust instead: its SHA256:… fingerprint, or the public key.",
    )
    ignores_case = FlagField(
        help_text="The server takes names that differ in case for one, as Windows and macOS do."
    )
    fsync = FlagField(initial=True, help_text="Have the server put each file on its disk at once.")
