"""A certificate authority for tests, and a server's certificate from it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Certificates:
    """PEM files: `ca_file` for the client, `certificate` and `key` for the server."""

    ca_file: Path
    certificate: Path
    key: Path


def certificates(folder, address="127.0.0.1"):
    """Write a new authority, and its certificate for `address` alone, into `folder`."""
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer, now, day = "CN=Motion test authority", datetime.now(UTC), timedelta(days=1)

    def sign(subject, public_key, *extensions):
        names = (x509.Name.from_rfc4514_string(name) for name in (issuer, subject))
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(*names, public_key, serial, now - day, now + day)
        # Since Python 3.13, a chain without key identifiers and the authority's usage is refused.
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(public_key),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
            *extensions,
        ):
            critical = isinstance(extension, x509.BasicConstraints)
            builder = builder.add_extension(extension, critical)
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(PEM)

    signing_only = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    host = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
    folder.mkdir(parents=True, exist_ok=True)
    files = Certificates(folder / "ca.pem", folder / "certificate.pem", folder / "key.pem")
    files.ca_file.write_bytes(
        sign(issuer, ca_key.public_key(), x509.BasicConstraints(True, 0), signing_only)
    )
    files.certificate.write_bytes(sign("CN=Motion test server", key.public_key(), host))
    files.key.write_bytes(
        key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return files
