"""Starting, running and ending a home's sync."""

from substrate import operations
from substrate.engine.call import Call
from substrate.model.requests import Nothing
from substrate.model.sync import SyncStatus
from substrate.sync.state import status_of


@operations.SYNC_STATUS.handler
def sync_status(call: Call, request: Nothing) -> SyncStatus:
    return status_of(call.engine.home, call.caller.identity)
