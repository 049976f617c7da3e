"""The operator's tokens."""

from typing import Any

from substrate import operations
from substrate.engine.call import Call
from substrate.model import access, clock, requests
from substrate.model.errors import SubstrateError
from substrate.model.ids import fingerprint


@operations.CREATE_TOKEN.handler
def create_token(call: Call, request: access.CreateToken) -> access.CreatedToken:
    _require_the_operators_key(call)
    now = call.engine.now()
    until = clock.shift(now, request.days * 86400) if request.days else clock.FOREVER
    # The id comes from the call's key, so a retry makes no second token.
    token_id = f"t{fingerprint(call.caller.identity, call.key)[:15]}"
    secret = access.new_secret(token_id)
    fields = {"agent": request.name, "write": not request.read_only, "created_at": now, "expires_at": until}
    stored = {"hash": access.hashed(secret), "kind": "bearer", "expires_at": until}
    call.graph.write("add_token", id=token_id, fields=fields, secret=stored)
    return access.CreatedToken(token=secret, **_shown(fields | {"id": token_id, "identity": call.caller.identity}))


@operations.TOKENS.handler
def list_tokens(call: Call, request: requests.Nothing) -> access.Tokens:
    tokens = call.graph.column("usable_tokens", now=call.engine.now())
    return access.Tokens(tokens=[access.TokenView(**_shown(token)) for token in tokens])


@operations.REVOKE_TOKEN.handler
def revoke_token(call: Call, request: access.RevokeToken) -> access.Revoked:
    _require_the_operators_key(call)
    if not call.graph.write("revoke_token", id=request.id, now=call.engine.now()):
        raise SubstrateError("NOT_FOUND", "this identity has no token of that id; `substrate token list` gives the ids")
    return access.Revoked(id=request.id)


def _require_the_operators_key(call: Call) -> None:
    call.engine.ledger.keys.operator(call.caller.passphrase)


def _shown(token: dict[str, Any]) -> dict[str, Any]:
    return {name: token.get(name) for name in ("id", "identity", "created_at", "used_at", "parent", "client")} | {
        "name": token["agent"],
        "read_only": not token["write"],
        "expires_at": clock.open_ended(token["expires_at"]),
    }
