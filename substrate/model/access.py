"""Tokens: what the operator asks and is answered, and what a token stands for."""

import hashlib
import secrets
from typing import Annotated

from pydantic import BaseModel, Field

from substrate.model.fields import Id, Name, Request
from substrate.model.replies import Reply

PREFIX = "sub_"
ACCESS_SECONDS = 15 * 60


def new_secret(token_id: str) -> str:
    """It names its token, so that one found in a file can be revoked."""
    return f"{PREFIX}{token_id}_{secrets.token_hex(32)}"


def hashed(secret: str) -> str:
    """A secret is 256 random bits, so it needs neither salt nor stretching."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class CreateToken(Request):
    name: Name
    read_only: bool = False
    days: Annotated[float, Field(gt=0, le=36_500)] | None = None


class RevokeToken(Request):
    id: Id


class TokenView(Reply):
    id: str
    identity: str
    name: str
    read_only: bool
    created_at: str
    expires_at: str | None = None
    used_at: str | None = None
    parent: str | None = None
    """Of a sign-in: the token that it was made with."""
    client: str | None = None
    """Of a sign-in: what its client called itself."""


class CreatedToken(TokenView):
    token: str


class Tokens(Reply):
    tokens: list[TokenView]


class Revoked(Reply):
    id: str


class Grant(BaseModel):
    """What a presented secret opens."""

    id: str
    identity: str
    agent: str
    write: bool
    session: str | None = None
    used_at: str | None = None
    parent: str | None = None
    client_id: str | None = None
    resource: str | None = None
    terms: str | None = None
    """Of an authorization code: what its exchange must match, as JSON."""
