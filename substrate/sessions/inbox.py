"""Events for an identity's sessions. Each session's watermark moves only when it acknowledges them."""

from substrate import operations
from substrate.engine.call import Call
from substrate.ledger.chain import Draft
from substrate.model import requests
from substrate.model.errors import SubstrateError
from substrate.model.records import EVERYWHERE, Notice
from substrate.model.replies import Inbox, InboxEvent, Sent
from substrate.sessions import activity

_PAGE = 10


@operations.SEND.handler
def send(call: Call, request: requests.Send) -> Sent:
    def compose(draft: Draft) -> Sent:
        project = call.projects.chosen(request.project or EVERYWHERE)
        seq = draft.graph.value("last_notice") + 1
        return Sent(
            id=draft.add(Notice(seq=seq, text=request.text, sender=call.caller.author, project=project)).id, seq=seq
        )

    return call.writer.commit(request, Sent, compose)


@operations.INBOX.handler
def inbox(call: Call, request: requests.Inbox) -> Inbox:
    if request.ack and request.ack > (last := call.graph.value("last_notice")):
        raise SubstrateError(
            "INVALID_ARGUMENT", f"ack is past the last event, {last}; pass the cursor that you were given"
        )
    activity.write_session(call, "acknowledge", seq=request.ack or 0)
    _, watermark, notices = activity.read_session(call, notices=_PAGE + 1)
    events = [InboxEvent(**notice) for notice in notices[:_PAGE]]
    return Inbox(events=events, cursor=events[-1].seq if events else watermark, more=len(notices) > _PAGE or None)
