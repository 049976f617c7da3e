"""The sync key, which encrypts and signs the shared files, and this machine's own, to which a new one is handed."""

import hashlib
import hmac
from pathlib import Path

import pyrage
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from substrate.admin.backups import read_key
from substrate.home.files import write_private
from substrate.ledger.keys import Signer, signed_by
from substrate.model.errors import SubstrateError

_PURPOSE = "identity-substrate sync "


class SyncKey:
    """An age identity. Since anyone may encrypt to one, a signing key is derived from it too."""

    def __init__(self, identity: "pyrage.x25519.Identity | None" = None) -> None:
        self._identity = identity or pyrage.x25519.Identity.generate()
        self.text, self.recipient = str(self._identity), str(self._identity.to_public())
        self.id = self._derive("id").hex()[:16]
        self._signer = Signer(Ed25519PrivateKey.from_private_bytes(self._derive("signing")))

    @classmethod
    def parse(cls, text: str) -> "SyncKey":
        try:
            return cls(read_key(text))
        except SubstrateError:
            raise SubstrateError(
                "BAD_KEY", "that is not a sync key; give the file keys/sync.key of a machine that syncs"
            ) from None

    @classmethod
    def load(cls, file: Path) -> "SyncKey":
        try:
            return cls.parse(file.read_text(encoding="utf-8", errors="replace"))
        except (OSError, SubstrateError):
            raise SubstrateError("BAD_KEY", f"{file} is missing or damaged; put a copy of it back") from None

    def save(self, file: Path) -> None:
        write_private(file, f"# A key of Identity Substrate's sync. Keep it secret.\n{self.text}\n")

    def seal(self, name: str, content: bytes, recipients: list[str] | None = None) -> bytes:
        """The signature covers the `name` too, so that a file cannot stand in for another."""
        signature = self._signer.sign(_PURPOSE, _signed(name, content))
        readers = [pyrage.x25519.Recipient.from_str(each) for each in recipients or [self.recipient]]
        return bytes(pyrage.encrypt(f"{signature}\n".encode() + content, readers))

    def open(self, name: str, sealed: bytes, reader: "SyncKey | None" = None) -> bytes | None:
        """None unless it is whole, and a holder of this key sealed it under this name."""
        try:
            signature, _, content = bytes(pyrage.decrypt(sealed, [(reader or self)._identity])).partition(b"\n")
        except (pyrage.DecryptError, OSError):
            return None
        is_ours = signed_by(self._signer.public, _PURPOSE, _signed(name, content), signature.decode(errors="replace"))
        return content if is_ours else None

    def _derive(self, purpose: str) -> bytes:
        return hmac.digest(self.text.encode(), (_PURPOSE + purpose).encode(), hashlib.sha256)


def _signed(name: str, content: bytes) -> str:
    return f"{name} {hashlib.sha256(content).hexdigest()}"
