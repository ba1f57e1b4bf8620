"""The site's certificate authority. It secures the way to the broker; the gallery and the lock do not depend on it."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# A board with no clock starts in 1970 and learns the time through this very connection, and no door may stop on a date.
VALID_FROM = datetime(1969, 12, 31, tzinfo=UTC)
VALID_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)

_PEM = serialization.Encoding.PEM
_CLOCK_SLACK = timedelta(days=1)


class Authority:
    """Credentials are a certificate followed by its key, in one PEM text."""

    def __init__(self, credentials: bytes) -> None:
        self.credentials = credentials
        self._certificate = x509.load_pem_x509_certificate(credentials)
        key = serialization.load_pem_private_key(credentials, None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        self._key = key

    @classmethod
    def new(cls, site: str) -> Self:
        key, name = ec.generate_private_key(ec.SECP256R1()), _name(f"palmgate site {site}")
        builder = _builder(name, key, x509.random_serial_number(), is_authority=True).issuer_name(name)
        return cls(_credentials(builder.sign(key, hashes.SHA256()), key))

    @property
    def certificate(self) -> bytes:
        return self._certificate.public_bytes(_PEM)

    def for_client(self, name: str, serial: int | None = None) -> bytes:
        """Mosquitto takes `name` as the client's user name."""
        return self._issue(name, serial, [x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])])

    def for_broker(self, hosts: Sequence[str]) -> bytes:
        names = x509.SubjectAlternativeName(map(_host, dict.fromkeys([*hosts, "localhost", "127.0.0.1", "::1"])))
        return self._issue("palmgate:broker", None, [x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), names])

    def revocations(self, serials: Iterable[int]) -> bytes:
        since = datetime.now(UTC) - _CLOCK_SLACK
        revoked = [x509.RevokedCertificateBuilder(serial, since).build() for serial in serials]
        builder = x509.CertificateRevocationListBuilder(self._certificate.subject, since, VALID_UNTIL, [], revoked)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    def _issue(self, name: str, serial: int | None, extensions: Sequence[x509.ExtensionType]) -> bytes:
        key = ec.generate_private_key(ec.SECP256R1())
        builder = _builder(_name(name), key, serial or x509.random_serial_number(), is_authority=False)
        for extension in (*extensions, x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())):
            builder = builder.add_extension(extension, critical=False)
        return _credentials(builder.issuer_name(self._certificate.subject).sign(self._key, hashes.SHA256()), key)


def _builder(
    name: x509.Name, key: ec.EllipticCurvePrivateKey, serial: int, *, is_authority: bool
) -> x509.CertificateBuilder:
    unused = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        **dict.fromkeys((*unused, "encipher_only", "decipher_only"), False),
    )
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(key.public_key())
        .serial_number(serial)
        .not_valid_before(VALID_FROM)
        .not_valid_after(VALID_UNTIL)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _credentials(certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> bytes:
    secret = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(_PEM) + secret
