"""Restores a backup. All of it is decrypted and verified before anything is stored."""

import shutil
import tarfile
import zlib
from itertools import islice
from pathlib import Path

import pyrage

from substrate.ledger import verify as checks
from substrate.memory import audit
from substrate.memory.engine import Call
from substrate.model.errors import SubstrateError
from substrate.model.owning import Restore, Restored
from substrate.transfer.backups.taking import UNVERIFIED, read_key, save_key, scratch
from substrate.transfer.exports.adoption import is_empty
from substrate.transfer.exports.lines import absolute, read_header, read_lines
from substrate.transfer.exports.operations import require_verified, take_in


def restore(call: Call, request: Restore) -> Restored:
    home, key, done = call.engine.home, read_key(request.key), Restored(identities={})
    with scratch(home) as work:
        plan, reclaimed = [], []
        files = _unpacked(absolute(request.path), key, work)
        for file in files:
            caller = call.caller.read(call.caller.model_dump() | {"identity": read_header(file).get("identity")})
            # One identity that was damaged when the backup was taken must not cost the others theirs.
            if file.stem.endswith(UNVERIFIED) and not all(other.stem.endswith(UNVERIFIED) for other in files):
                done.identities[caller.identity] = "left out"
                done.warn(
                    f"{caller.identity!r} failed `verify` when this backup was taken; restore it from an older one."
                )
                continue
            events = require_verified(file, f"the backup's copy of {caller.identity!r}")
            own, head = Call(call.engine, caller, "import", call.key), next(read_lines(file, "end")).value["head"]
            if _has_other_keys(own):
                if request.merge:
                    _require_reclaimable(own, file)
                    reclaimed.append(own)
                else:
                    done.warn(f"{caller.identity!r} takes writes only from another home's keys; --merge hands it over.")
            if own.graph.value("event_hash", seq=events) == head and not is_empty(own.graph):
                done.identities[caller.identity] = "already here"
            elif is_empty(own.graph) or request.merge:
                done.identities[caller.identity] = "restored" if is_empty(own.graph) else "merged"
                plan.append((own, file, events))
            else:
                raise SubstrateError(
                    "NOT_EMPTY",
                    f"the identity {caller.identity!r} is in use here, so nothing was changed; restore into a new "
                    "SUBSTRATE_HOME, or pass --merge",
                )
        for own in reclaimed:
            call.engine.ledger.take_over(own.graph, own.graph.value("last_event"))
            done.warn(f"{own.caller.identity!r} now has this home's keys; a home with the old ones cannot write to it.")
        for own, file, events in plan:
            taken = take_in(own, file, events)
            done.warn(*taken.warnings or (), *(rejection.cause for rejection in taken.rejections or ()))
    # The key that the person already keeps safe goes on opening their backups.
    if not home.backup_key.exists():
        save_key(home, key)
    return done


def _has_other_keys(call: Call) -> bool:
    """As when the home was lost, and the database was not."""
    ours = call.engine.ledger.keys.operator_public
    return not is_empty(call.graph) and any(row["operator"] != ours for row in call.graph.rows("chain_keys"))


def _require_reclaimable(call: Call, backup: Path) -> None:
    """A backup that the same keys began shows whose ledger it is. This home's keys then vouch for all that it holds."""
    graph, identity = call.graph, call.caller.identity
    call.engine.ledger.keys.operator(call.caller.passphrase)
    founders = [line.value["key"] for line in islice(read_lines(backup, "event"), 1)]
    if founders != [row["founder"] for row in graph.rows("chain_keys")]:
        raise SubstrateError(
            "FOREIGN_LEDGER",
            f"the ledger of {identity!r} in this database is another home's, and this is no backup of it, so nothing "
            "was changed; copy that home's keys/ folder into this one, or restore into another database",
        )
    replay = checks.replay((row[0] for row in graph.stream("all_events")), None)
    problem = replay.problem or next(checks.compare(replay.promises, audit.records(graph)), None)
    if problem or [tuple(row) for row in graph.rows("head")] != [replay.head]:
        cause = problem.message if problem else "its last events are missing"
        raise SubstrateError(
            "LEDGER_BROKEN",
            f"{identity!r} does not verify in this database ({cause}), so nothing was changed; restore into another",
        )


def _unpacked(path: Path, key: "pyrage.x25519.Identity", work: Path) -> list[Path]:
    if not path.is_file():
        raise SubstrateError("BAD_FILE", f"{path} is not a file; give the path of a backup")
    files = []
    try:
        with path.open("rb") as sealed, (work / "backup.tar.gz").open("wb") as plain:
            pyrage.decrypt_io(sealed, plain, [key])
        with tarfile.open(work / "backup.tar.gz", "r:gz") as archive:
            # Names in the archive are never used as paths.
            for n, member in enumerate(archive):
                if source := archive.extractfile(member) if member.isfile() else None:
                    files.append(work / f"{n}-{UNVERIFIED * member.name.startswith(UNVERIFIED)}.jsonl")
                    with files[-1].open("wb") as target:
                        shutil.copyfileobj(source, target)
    except (pyrage.DecryptError, OSError, EOFError, tarfile.TarError, zlib.error) as error:
        if "no matching keys" in str(error).lower():
            raise SubstrateError(
                "WRONG_KEY",
                "this key does not open that backup, so nothing was changed; give the key of the home that made it",
            ) from None
        raise SubstrateError(
            "DAMAGED_FILE", f"{path} is damaged or is no backup ({error}), so nothing was changed; use another copy"
        ) from None
    return files
