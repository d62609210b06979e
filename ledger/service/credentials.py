"""Tokens, sign-in links and sessions. The database sees only their hashes."""

import secrets
from collections.abc import Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

from ledger.errors import InvalidInput
from ledger.protocol.fields import check_id
from ledger.protocol.gate_streams import check_gate
from ledger.protocol.spelling import looks, require_one_spelling
from ledger.store.connections.session import Session

Role = Literal["auditor", "approver", "reviewer", "orchestrator", "deployer"]
Kind = Literal["token", "link", "session"]


class Bearer(NamedTuple):
    name: str
    role: Role
    gates: Sequence[str] = ()  # With any, it is confined to their runs.
    seats: Sequence[str] = ()  # those that it speaks for there


def _new() -> str:
    return f"rl_{secrets.token_urlsafe(32)}"  # The prefix lets a scanner find one that has leaked.


def _hash(credential: str) -> str:
    return sha256(credential.encode(errors="replace")).hexdigest()


def new_token(session: Session, name: str, role: Role, gates: Sequence[str] = (), seats: Sequence[str] = ()) -> str:
    if gates and role not in ("orchestrator", "deployer"):
        raise InvalidInput(f"--gate confines an orchestrator or a deployer. Leave it out for the role {role}.")
    if role == "deployer" and not gates:
        raise InvalidInput("A deployer releases what a gate has cleared. Name that gate with --gate.")
    if seats and not (gates and role == "orchestrator"):
        raise InvalidInput("--speaks-for is for --role orchestrator with --gate. Without a gate, it speaks for anyone.")
    if role == "reviewer":  # A run would refuse the review of whichever came second.
        others = {looks(other): other for other, its_role, *_ in tokens(session) if its_role == role}
        require_one_spelling([check_id("name", name)], others)
    confined = [check_gate(gate) for gate in gates], [check_id("seat", seat) for seat in seats]
    session.rows(
        "INSERT INTO ledger_private.credentials (hash, kind, name, role, gates, seats) "
        "VALUES (decode($1, 'hex'), 'token', $2, $3, $4::text[], $5::text[]) ON CONFLICT DO NOTHING",
        (_hash(token := _new()), check_id("name", name), role, *confined),
    )
    return token


def revoke(session: Session, name: str) -> int:
    """Returns how many tokens, links and sessions that ended."""
    ended = "DELETE FROM ledger_private.credentials WHERE name = $1 RETURNING 1"
    return len(session.rows(ended, [check_id("name", name)]))


def tokens(session: Session) -> list[tuple[str, ...]]:
    return session.rows(
        "SELECT name, role, array_to_string(gates, ', '), array_to_string(seats, ', '), "
        "to_char(created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI') "
        "FROM ledger_private.credentials WHERE kind = 'token' ORDER BY name, created_at"
    )


def new_link(session: Session, name: str) -> str:
    session.rows("SELECT ledger.add_link($1, $2)", (_hash(code := _new()), check_id("name", name)))
    return code


def bearer_of(session: Session, credential: str, kind: Kind) -> Bearer | None:
    found = session.rows("SELECT * FROM ledger.bearer($1, $2)", (_hash(credential), kind), True)
    return Bearer(*found[0]) if found else None


def sign_in(session: Session, credential: str, kind: Kind) -> str:
    """A new session, which has no bearer unless the credential was good."""
    session.rows("SELECT ledger.sign_in($1, $2, $3)", (_hash(credential), kind, _hash(started := _new())))
    return started


def sign_out(session: Session, started: str) -> None:
    session.rows("SELECT ledger.sign_out($1)", [_hash(started)])
