import pytest

from substrate.model import limits
from substrate.operations import OPERATIONS
from tests.support import CALIBRATION, ids, refused


@pytest.mark.parametrize(
    ("field", "value"),
    [("principle", None), ("principle", ""), *((field, " \n\u200b") for field in ["principle", *CALIBRATION])],
)
def test_a_calibration_with_no_principle_or_a_blank_field_is_refused_by_name(ada, field, value):
    with refused("INVALID_ARGUMENT", f": {field} is (required|blank)"):
        ada.calibrate(**{"principle": "Do it."} | CALIBRATION | {field: value})


@pytest.mark.parametrize(
    ("code", "name", "arguments"),
    [
        ("TOO_LARGE", "content", {"content": "é" * (limits.CONTENT_BYTES // 2 + 1)}),
        ("TOO_LARGE", "tags", {"tags": [f"t{n}" for n in range(1001)]}),
        ("TOO_LARGE", "derived_from", {"derived_from": [f"a{n:07}" for n in range(1001)]}),
        ("INVALID_ARGUMENT", "content", {"content": "half a pair \ud83d"}),
        ("INVALID_ARGUMENT", "importance", {"importance": 11}),
        ("INVALID_ARGUMENT", "confidence", {"confidence": float("nan")}),
        ("INVALID_ARGUMENT", "kind", {"kind": "tattoo"}),
        ("INVALID_ARGUMENT", "origin", {"origin": "operator"}),
        ("INVALID_ARGUMENT", "recorded_at", {"recorded_at": "2020-01-01"}),
        ("INVALID_ARGUMENT", "valid_from", {"valid_from": "next week"}),
        ("INVALID_ARGUMENT", "valid_from", {"valid_from": "0001-01-01T00:00+05:00"}),
        ("INVALID_WINDOW", "valid_until", {"valid_from": "2024-02-01", "valid_until": "2024-01-01"}),
        ("NOT_FOUND", "abcdef00", {"derived_from": ["abcdef00"]}),
    ],
)
def test_a_refusal_names_its_cause_and_stores_nothing(ada, code, name, arguments):
    with refused(code, name):
        ada.remember(**{"content": "Fine."} | arguments)
    assert ada.verify().events == 0


def test_arguments_are_read_as_meant(ada):
    stored = ada.remember(
        42, tags='["a", "B"]', importance="7", confidence="0.5", title=None, kind="Fact", valid_until=""
    )
    note = ada.read(f"[{stored.id}]")
    assert (note.content, note.tags, note.importance, note.confidence, note.kind) == ("42", ["a", "b"], 7, 0.5, "fact")
    assert ada.read(ada.checkpoint("Task", decisions="one, with a comma").id).details["decisions"] == [
        "one, with a comma"
    ]


@pytest.mark.parametrize("time", ["2024-03-04T09:30:00Z", "2024-03-04T09:30", "2024-03-04 11:30:00+02:00"])
def test_a_time_with_no_zone_is_utc(ada, time):
    assert ada.read(ada.remember("Then.", valid_from=time).id).valid_from == "2024-03-04T09:30:00.000000Z"


def test_a_query_is_always_plain_text(ada):
    note = ada.remember("We write C++ in a/b with foo:bar AND care.").id
    for query in ["C++", "a/b", "foo:bar", '"care', "AND", "care\\", "(care OR", "care~2^", "scope:* care"]:
        assert ids(ada.recall(query)) == [note], query
    for query in ['"', "*", "\\", "\0 x", " ".join(f"w{n}" for n in range(9000))]:
        assert ada.recall(query).note.startswith("Nothing stored fits")
    with refused("TOO_LARGE", "query"):
        ada.recall("x" * (limits.QUERY_BYTES + 1))


def test_the_largest_note_is_found_by_any_part_and_read_in_pages(ada):
    filler = "Nothing of note happened on this line of the log.\n" * 10_400
    content = f"alphastart\n{filler}betamiddle\n{filler}gammaend"
    note = ada.remember(content, tags=[f"t{n}" for n in range(20)]).id
    for word in ("alphastart", "betamiddle", "gammaend"):
        (result,) = ada.recall(word).results
        assert (result.id, word in result.text, result.partial) == (note, True, True)
    first = ada.read(note)
    assert first.content + ada.read(note, offset=first.next_offset).content == content[: 2 * limits.READ_CHARACTERS]


@pytest.mark.parametrize("name", [name for name, operation in OPERATIONS.items() if operation.face == "tool"])
def test_python_is_told_which_argument_holds_half_an_emoji(name):
    request = OPERATIONS[name].request
    for field in request.model_fields:
        with refused("INVALID_ARGUMENT", rf"\b{field}\b(?! is required)"):
            request.read({field: "cut \ud83d"})
