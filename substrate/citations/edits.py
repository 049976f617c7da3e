"""What it takes a parser to say: whether an edit reached the cited code, and where a symbol has gone."""

from typing import TYPE_CHECKING

from substrate.citations.checkout import Checkout
from substrate.citations.definitions import Source
from substrate.citations.digests import FORM, digest_of, digest_of_file
from substrate.citations.languages import language_of
from substrate.citations.trees import PastTree, Tree

if TYPE_CHECKING:
    from substrate.citations.checking import Fingerprint, Mark


def present_digest(path: str, content: bytes, symbol: str | None) -> str | None:
    """None if the file does not define the symbol."""
    if not symbol:
        return digest_of_file(path, content)
    if not language_of(path):
        return None
    source = Source(path, content)
    definition = source.definition(symbol)
    if definition:
        return digest_of(source, definition.nodes)
    # In the middle of an edit or a merge, a definition that is still there may not parse.
    is_hidden = source.root.has_error and source.is_unparsed(symbol.rpartition(".")[2])
    return f"{FORM}unparsed" if is_hidden else None


def seek_symbol(checkout: Checkout, citation: "Fingerprint", left: str) -> "Mark":
    """For one that is no longer in the file `left`."""
    tree, symbol = Tree(checkout), citation["symbol"]
    namesakes = []
    for path, definition in tree.search([symbol])[symbol]:
        source = tree.source(path)
        is_same = source is not None and digest_of(source, definition.nodes) == citation["digest"]
        if is_same and path == left:
            # Its class was renamed, or it went to another.
            return {"code": "changed"}
        if definition.name == symbol and not _was_there(checkout, citation, path):
            if is_same:
                return {"code": "moved", "moved_to": path}
            if not definition.minor:
                namesakes.append(path)
    return {"code": "changed", "moved_to": namesakes[0]} if len(namesakes) == 1 else {"code": "gone"}


def _was_there(checkout: Checkout, citation: "Fingerprint", path: str) -> bool:
    commit = citation.get("commit")
    source = PastTree(checkout, commit).source(path) if commit and checkout.has_commit(commit) else None
    return source is not None and source.definition(citation["symbol"]) is not None
