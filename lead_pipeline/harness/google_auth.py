"""A service account for the Google Sheets stand-in, and the check of its signed request for a token."""

import json
from functools import cache
from urllib.parse import parse_qs

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

ACCOUNT = "lead-pipeline@stand-in.example"


def key_json(token_url: str) -> str:
    private_key = _key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return json.dumps(
        {
            "type": "service_account",
            "client_email": ACCOUNT,
            "private_key": private_key.decode(),
            "token_uri": token_url,
        }
    )


def scope_asked_for(form: bytes) -> str | None:
    """None unless the request was signed with the account's key."""
    public_key = _key().public_key()
    certificate = public_key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    try:
        return str(jwt.decode(parse_qs(form.decode())["assertion"][0], certificate, clock_skew_in_seconds=60)["scope"])
    except (KeyError, ValueError):
        return None


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)
