"""The plant's certificate authority, and the certificate that its servers share."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from slabtrace.config.hosts import is_ip
from slabtrace.errors import BadInput
from slabtrace.storage.atomic_write import write_durably

# A key shares its file with its certificate, so that no crash can leave a pair that do not match.
AUTHORITY_KEY_FILE = "tls/authority.pem"
SERVER_FILE = "tls/server.pem"
AUTHORITY_FILE = "tls/ca.crt"

AUTHORITY_LIFE = timedelta(days=30 * 365)
SERVER_LIFE = timedelta(days=820)  # Apple's systems refuse more than 825
RENEW_AFTER = timedelta(days=30)
_CLOCK_SLACK = timedelta(days=2)

Key = ec.EllipticCurvePrivateKey


def ensure_certificates(folder: Path, hosts: Iterable[str]) -> None:
    """Stations trust the authority, which never changes, so the server's certificate is free to."""
    if not (folder / AUTHORITY_KEY_FILE).exists():
        _write(folder / AUTHORITY_KEY_FILE, *_new_authority())
    authority, authority_key = _read(folder / AUTHORITY_KEY_FILE)
    write_durably(folder / AUTHORITY_FILE, authority.public_bytes(Encoding.PEM), 0o644)
    names = x509.SubjectAlternativeName(
        x509.IPAddress(ipaddress.ip_address(host)) if is_ip(host) else x509.DNSName(host)
        for host in sorted(set(hosts))
    )
    if not _is_current(folder / SERVER_FILE, authority, names):
        _write(folder / SERVER_FILE, *_new_server(authority, authority_key, names))


def _is_current(
    path: Path, authority: x509.Certificate, names: x509.SubjectAlternativeName
) -> bool:
    if not path.exists():
        return False
    certificate, _ = _read(path)
    return (
        certificate.issuer == authority.subject
        and certificate.extensions.get_extension_for_class(type(names)).value == names
        and timedelta(0) < datetime.now(UTC) - certificate.not_valid_before_utc < RENEW_AFTER
    )


def _new_authority() -> tuple[x509.Certificate, Key]:
    key = ec.generate_private_key(ec.SECP256R1())
    name = _name(f"Slabtrace plant {x509.random_serial_number() % 16**8:08x}")
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=True,
        crl_sign=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    draft = (
        _draft(name, name, key, AUTHORITY_LIFE)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(usage, critical=True)
    )
    return draft.sign(key, hashes.SHA256()), key


def _new_server(
    authority: x509.Certificate, authority_key: Key, names: x509.SubjectAlternativeName
) -> tuple[x509.Certificate, Key]:
    key = ec.generate_private_key(ec.SECP256R1())
    signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())
    draft = (
        _draft(_name("Slabtrace server"), authority.subject, key, SERVER_LIFE)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(signer, critical=False)
        .add_extension(names, critical=False)
    )
    return draft.sign(authority_key, hashes.SHA256()), key


def _draft(
    subject: x509.Name, issuer: x509.Name, key: Key, life: timedelta
) -> x509.CertificateBuilder:
    start = datetime.now(UTC) - _CLOCK_SLACK
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + life)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _write(path: Path, certificate: x509.Certificate, key: Key) -> None:
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    write_durably(path, certificate.public_bytes(Encoding.PEM) + secret)


def _read(path: Path) -> tuple[x509.Certificate, Key]:
    pem = path.read_bytes()
    try:
        certificate, key = x509.load_pem_x509_certificate(pem), load_pem_private_key(pem, None)
    except (ValueError, TypeError) as error:
        raise BadInput(f"{path} is damaged ({error}): take it from a backup") from None
    if not isinstance(key, Key):
        raise BadInput(f"{path} must hold an elliptic-curve key")
    return certificate, key
