"""The published vectors, read as docs/protocol.md says and by our own code."""

import hashlib
import json
from base64 import b64decode
from pathlib import Path

import msgspec
import pytest
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from edge.sync import protocol
from edge.sync.envelope import Envelope, Keys, Sender
from edge.sync.vectors import vectors

PUBLISHED = json.loads((Path(__file__).parents[2] / "docs" / "sync-vectors.json").read_text())
HUB, TERMINAL = PUBLISHED["hub_keys"], PUBLISHED["terminal_keys"]


def sha256(data):
    return hashlib.sha256(data).digest()


def verify(keys, signature, data):
    Ed25519PublicKey.from_public_bytes(b64decode(keys["public"]["signing"])).verify(signature, data)


@pytest.mark.parametrize("vector", PUBLISHED["envelopes"], ids=lambda vector: vector["topic"])
def test_an_envelope_opens_as_the_manual_says(vector):
    payload, is_up = b64decode(vector["payload"]), vector["topic"] in protocol.TO_HUB
    sender, recipient = (TERMINAL, HUB) if is_up else (HUB, TERMINAL)
    key_id = sha256(b64decode(HUB["public"]["signing"]) + b64decode(HUB["public"]["sealing"]))[:8]
    header = b"PGS1" + bytes([is_up]) + key_id + b"\0\5front"
    assert payload.startswith(header)
    verify(sender, payload[-64:], payload[:-64])
    suite = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
    key = X25519PrivateKey.from_private_bytes(b64decode(recipient["private"]["sealing"]))
    assert suite.decrypt(payload[len(header) : -64], key, info=header).decode() == vector["plaintext"]

    envelope = Envelope.parse(payload, Sender(is_up), "front", retained=False)
    assert envelope.is_from(msgspec.convert(sender["private"], Keys).public)
    decoder = protocol.FROM_TERMINAL if is_up else protocol.FROM_HUB
    assert decoder.decode(envelope.open(msgspec.convert(recipient["private"], Keys)))


def test_statements_and_digests_are_as_the_manual_says():
    for statement in PUBLISHED["statements"]:
        verify(HUB, b64decode(statement["signature"]), b"palmgate statement 1\0" + b64decode(statement["body"]))
    assert b64decode(PUBLISHED["palm"]["digest"]) == sha256(sha256(b"one") + sha256(b"two"))[:16]
    assert PUBLISHED["site"]["digest"] == sha256(b"Europe/Paris\n2027-12-25").hex()


def test_the_vectors_are_those_of_the_code():
    fresh = json.loads(msgspec.json.encode(vectors()))
    for ours, published in zip(fresh["envelopes"], PUBLISHED["envelopes"], strict=True):
        ours["payload"] = published["payload"]
    assert fresh == PUBLISHED, "run: python -m edge.sync.vectors > docs/sync-vectors.json"
