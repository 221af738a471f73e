"""AES and HMAC."""

from __future__ import annotations

import os
from typing import Any

from sqlrdd.builtins.operations import by_value
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import scalar, trying_call
from sqlrdd.datatypes import BINARY, STRING
from sqlrdd.errors import evaluation
from sqlrdd.plan.expressions import Call, Expr

_BLOCK = 16  # Bytes, as is GCM's tag.
_MODES = {"ECB": ("PKCS", 0), "CBC": ("PKCS", 16), "GCM": ("NONE", 12)}
"""Each mode's padding, and the size of its initial vector."""

_HMACS = "SHA-224", "SHA-256", "SHA-384", "SHA-512", "SHA-1", "MD5"


def _vector_size(name: str, key: bytes, mode: str, padding: str, aad: bytes) -> int:
    if len(key) not in (16, 24, 32):
        raise evaluation.invalid_argument(name, f"The key has {len(key)} bytes, not 16, 24 or 32")
    if mode not in _MODES or padding.upper() not in (_MODES[mode][0], "DEFAULT"):
        raise evaluation.invalid_argument(
            name, "The mode and padding must be ECB and PKCS, CBC and PKCS, or GCM and NONE"
        )
    if aad and mode != "GCM":
        raise evaluation.invalid_argument(name, "Only GCM takes additional authenticated data")
    return _MODES[mode][1]


def _cipher(key: bytes, mode: str, vector: bytes) -> Any:
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    return Cipher(algorithms.AES(key), modes.ECB() if mode == "ECB" else getattr(modes, mode)(vector))


@scalar(BINARY, BINARY, STRING, STRING, BINARY, BINARY, returns=BINARY, always_raises=True)
@by_value(fallible=True, deterministic=False, strict=False, nullable=True)
def aes_encrypt(
    call: Call, input: bytes, key: bytes, mode: str = "GCM", padding: str = "DEFAULT", iv: bytes = b"", aad: bytes = b""
) -> bytes | None:
    """`input` encrypted in the mode GCM, CBC or ECB. The result starts with `iv`, which by default is random.

    > SELECT length(aes_encrypt('secret', '16 bytes of key.')), length(aes_encrypt('secret', '16 bytes of key.', 'ECB'))
    34 | 16
    """
    if None in (input, key, mode, padding, iv, aad):
        return None
    size = _vector_size("aes_encrypt", key, mode := mode.upper(), padding, aad)
    if iv and len(iv) != size:
        raise evaluation.invalid_argument("aes_encrypt", f"{mode} takes an `iv` of {size} bytes")
    encryptor = _cipher(key, mode, iv := iv or os.urandom(size)).encryptor()
    if mode == "GCM":
        encryptor.authenticate_additional_data(aad)
        return bytes(iv + encryptor.update(input) + encryptor.finalize() + encryptor.tag)
    lacking = _BLOCK - len(input) % _BLOCK
    return bytes(iv + encryptor.update(input + bytes([lacking]) * lacking) + encryptor.finalize())


@scalar(BINARY, BINARY, STRING, STRING, BINARY, returns=BINARY, always_raises=True)
@by_value(fallible=True)
def aes_decrypt(
    call: Call, input: bytes, key: bytes, mode: str = "GCM", padding: str = "DEFAULT", aad: bytes = b""
) -> bytes:
    """What `aes_encrypt` was given.

    > SELECT string(aes_decrypt(aes_encrypt('secret', '16 bytes of key.'), '16 bytes of key.'))
    secret
    """
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.padding import PKCS7

    size = _vector_size("aes_decrypt", key, mode := mode.upper(), padding, aad)
    try:
        decryptor, body = _cipher(key, mode, input[:size]).decryptor(), input[size:]
        if mode == "GCM":
            decryptor.authenticate_additional_data(aad)
            return bytes(decryptor.update(body[:-_BLOCK]) + decryptor.finalize_with_tag(body[-_BLOCK:]))
        unpadder = PKCS7(8 * _BLOCK).unpadder()
        return body and unpadder.update(decryptor.update(body) + decryptor.finalize()) + unpadder.finalize()
    except InvalidTag, ValueError:
        raise evaluation.cipher_failed("The bytes were not encrypted with this key and mode, or were changed") from None


@function("try_aes_decrypt")
def try_aes_decrypt(
    rules: Rules, input: Expr, key: Expr, mode: Expr | None = None, padding: Expr | None = None, aad: Expr | None = None
) -> Expr:
    """As `aes_decrypt`, but NULL where that fails.

    > SELECT try_aes_decrypt(aes_encrypt('secret', '16 bytes of key.'), 'not the same key')
    NULL
    """
    return trying_call("aes_decrypt", rules, input, key, mode, padding, aad)


@scalar(BINARY, BINARY, STRING, returns=BINARY, always_raises=True)
@by_value(fallible=True)
def hmac(call: Call, key: bytes, message: bytes, algorithm: str = "SHA-256") -> bytes:
    """The HMAC of `message`, by SHA-224, SHA-256, SHA-384, SHA-512, SHA-1 or MD5.

    > SELECT hmac('Jefe', 'what do ya want for nothing?', 'MD5')
    750C783E6AB0B503EAA86E310A5DB738
    """
    from hmac import digest

    if (name := algorithm.upper().replace("-", "")) not in [known.replace("-", "") for known in _HMACS]:
        raise evaluation.invalid_argument("hmac", f"The algorithm must be one of {', '.join(_HMACS)}")
    if not key:
        raise evaluation.invalid_argument("hmac", "The key is empty")
    return digest(key, message, name.lower())
