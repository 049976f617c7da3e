"""Reads an order's sentences: which words are code, where a verb stands, and what is asked for or forbidden."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from substrate.language.common_acts import catalogue
from substrate.language.terms import STOP_WORDS, stem
from substrate.triggers.matching import WITH_SUBCOMMANDS

LONGEST_ORDER = 4000
_REACH = 30  # tokens, within which one word can govern another


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PIECE = re.compile(
    r"""```[^\n`]*\n(?P<block>.*?)(?:```|\Z) | `+(?P<span>[^`\n]+)`+
    | (?<!\w)(?:"(?P<quote>[^"\n]{1,80})" | '(?P<single>[^'\n]{1,80})'(?!\w))
    | (?P<mark>[,;:()\n—–→]|[.!?](?=\s|$)|(?<=\s)-{1,2}(?=\s))
    | (?P<word>(?:[^\s,;()`"—–]|\([^\s()`]*\))*(?:[^\s,;:().!?`"—–]|\([^\s()`]*\)|(?<=[a-z])!(?=[ ,(]))) """,
    re.VERBOSE | re.DOTALL,
)
_NOT_WORDING = re.compile(r"\]\([^)\s]*\)|https?://[^\s`]+|\b(?:e\.g|i\.e|etc|vs)\.|(?<![/`*])\*\*(?![/*])")
_PATH = re.compile(r"(?:[~.]{0,2}/)?(?:[\w.*@{},<>\[\]-]+/)*[\w.*@{},<>\[\]-]*")
_FILE = re.compile(
    r"""(?:^|/)(?:\.[a-z][\w.*-]+ | [A-Z]\w*file(?:\.\w+)? | LICENSE | README | CODEOWNERS)$ | \.\*$ | \*\.[\w{},.]+$
    | \.(?:py|pyi|[cm]?[jt]sx?|rs|go|rb|java|kts?|swift|[ch]|cc|[ch]pp|cs|php|sh|ps1|sql|mdx?|rst|txt|json[cl]?|ya?ml
        |toml|ini|cfg|conf|xml|html|s?css|vue|svelte|lock|mod|sum|work|proto|prisma|graphql|tf|tfvars|tfstate|gradle
        |csv|ipynb|pickle|sqlite|snap|pem|po|exs?|dart|lua|nix|bazel|plist|pbxproj|properties|example)$""",
    re.VERBOSE,
)
_SYMBOL = re.compile(
    r"[a-z]_[a-z]|[A-Z]_[A-Z]|^[a-z]{2,}[A-Z][a-z]|\w\w\.[A-Za-z]{2}|\w\((?!e?s\))|::|^[@#]\w|^\.\w+\(|\w!$"
)
_SCRIPT = re.compile(r"\.(?:sh|ps1|bat)$|^\./[\w-]+$|(?:^|/)(?:bin|scripts?|tools|hack)/[\w./-]*\w$")
_ENGLISH_ENDING = re.compile(r"(?:[^ajosu]s|ing|ion|[ae]nce|ity|ment|ness|ly|ed|ive|al|ism|age|ous|ble|ful)$")
_CODE_WORDS = _set(
    """as async await class const def else except export extends fn for from func function if impl import interface let
    new private pub public raise return static throw try type typeof unsafe use using var void while with"""
)

_NEGATIONS = _set(
    "never not no nothing nor don't dont doesn't avoid cannot can't shouldn't mustn't won't stop refrain ❌ 🚫"
)
_CONDEMNED = _set(
    "off-limits forbidden prohibited banned disallowed deprecated discouraged obsolete wrong bad unsupported broken"
)
_ACCEPTED = _set("allowed permitted used run called started needed supported work available installed")
_AUXILIARIES = _set("is are must should may do does will don't doesn't won't cannot can't")
_OCCASIONS = _set("when whenever anytime if before after while once until prior")
_ASIDES = _set("unless except because since otherwise which")
_MODALS = _set("always must should shall need needs please only required ensure prefer first")
_ASKING = _MODALS - {"first"} | _NEGATIONS | _OCCASIONS | _CONDEMNED
_BEFORE_A_VERB = (
    _NEGATIONS
    | _OCCASIONS
    | _set("always must should shall can may please do to and or then you we i agent agents without just only also")
)
_COPULAS = _set("is are was were has have uses contains lives holds takes costs provides includes")
_PASSIVE = _set("is are be been being get gets")
_RUNNING = _set("run running rerun execute executing invoke")
CHOOSING = _RUNNING | _set("use using with via through prefer not never no or of over bare plain raw call")
_ENDS_A_PHRASE = (
    _OCCASIONS
    | _ASIDES
    | _set(
        """and or with without using via to on in inside into from for first again yet until anything it them yourself
        by at as"""
    )
)


class Kind(Enum):
    WORD = auto()
    MARK = auto()
    QUOTE = auto()
    COMMAND = auto()
    FLAG = auto()
    PATH = auto()
    CODE = auto()


class Stance(Enum):
    WANTED = auto()
    FORBIDDEN = auto()
    OCCASION = auto()  # when editing X, before X
    REQUIRED = auto()  # never without X
    ASIDE = auto()  # because X, unless X


@dataclass
class Token:
    text: str
    kind: Kind
    is_marked: bool = False  # it stood between backticks
    stance: Stance = Stance.WANTED
    is_verb: bool = False
    ends_a_phrase: bool = False

    @property
    def word(self) -> str:
        """In lower case, and empty for code."""
        if self.kind in (Kind.WORD, Kind.MARK):
            return self.text.lower().replace("’", "'")
        return ""

    @property
    def stem(self) -> str:
        if self.kind is Kind.COMMAND and self.text.isalpha():
            return stem(self.text)  # "over ssh" is also a wording
        return stem(self.word)


@dataclass
class Sentence:
    tokens: list[Token]

    def of_kind(self, *kinds: Kind) -> list[tuple[int, Token]]:
        return [(place, token) for place, token in enumerate(self.tokens) if token.kind in kinds]

    @property
    def label(self) -> list[Token]:
        """The few words before a colon that say what the rest is about."""
        words = [token.word for token in self.tokens[:5]]
        if ":" not in words:
            return []
        return self.tokens[: words.index(":")]

    @property
    def asks(self) -> bool:
        """It has a word such as "must", "never" or "before"."""
        return not _ASKING.isdisjoint(token.word for token in self.tokens)

    @property
    def only_describes(self) -> bool:
        """It says what is so, and asks for nothing."""
        words = [token.word for token in self.tokens]
        if words[0] != "there" and self.asks:
            return False
        if words[0] in ("every", "each", "all") or not {"assume", "mandatory", "protected"}.isdisjoint(words):
            return False
        first = self.tokens[0]
        return first.kind in (Kind.PATH, Kind.CODE) or not _COPULAS.isdisjoint(words[1:5])

    def stems_before(self, place: int) -> list[str]:
        """Of the words in the same clause, the nearest first."""
        stems = []
        for token in reversed(self.tokens[max(0, place - _REACH) : place]):
            if token.word in (";", "-", "—", "–") or token.stance is not self.tokens[place].stance:
                break
            if token.kind is Kind.WORD:
                stems.append(token.stem)
        return stems

    def stems_after(self, place: int) -> list[str]:
        return [token.stem for token in self.tokens[place + 1 : place + _REACH] if token.kind is Kind.WORD]

    def clauses(self) -> list[list[Token]]:
        """One whose object came earlier comes again, verb first: "tests are never skipped" as "skipped tests"."""
        clauses: list[list[Token]] = [[]]
        for token in self.tokens:
            if token.word in (";", ":", "-", "—", "–", "(", ")"):
                is_a_gloss = token.word == ")" and token.stance is Stance.WANTED
                if is_a_gloss and _ASKING.isdisjoint(each.word for each in clauses[-1]):
                    clauses.pop()
                clauses.append([])
            elif token.kind is Kind.COMMAND and not token.is_marked and " " in token.text:
                clauses[-1] += [replace(token, text=word, kind=Kind.WORD) for word in token.text.split()]
            elif token.kind is not Kind.MARK:
                clauses[-1].append(token)
        for clause in list(clauses):
            for place, token in enumerate(clause):
                if token.is_verb and any(each.word in ("it", "them") for each in clause[place + 1 : place + 2]):
                    subject = [replace(each, stance=token.stance, is_verb=False) for each in self.tokens[:4]]
                    clauses.append([replace(token, ends_a_phrase=False), *subject])
                is_a_participle = token.word.endswith("ed") or token.word in ("run", "built", "sent", "written", "read")
                if is_a_participle and any(each.word in _PASSIVE for each in clause[max(0, place - 2) : place]):
                    subject = [
                        replace(each, stance=token.stance, ends_a_phrase=True) for each in clause[: min(place, 3)]
                    ]
                    clauses.append([replace(token, is_verb=True, ends_a_phrase=False), *subject, *clause[place + 1 :]])
        return clauses

    def objects(self, place: int) -> list[Token]:
        """The words that the verb there acts on: "old example files" in "delete the old example files first"."""
        found = []
        for token in self.tokens[place + 1 : place + 6]:
            if token.kind is not Kind.WORD or token.word in _ENDS_A_PHRASE | {"that", "of", "you"}:
                break
            if token.word not in STOP_WORDS:
                found.append(token)
        return found

    def phrases(self) -> list[tuple[str, Stance]]:
        """Its clauses in plain words, without the words that only say whether or when."""
        clauses: list[list[Token]] = [[]]
        for token in self.tokens:
            if token.kind is Kind.MARK or token.word in _OCCASIONS | _ASIDES | {"without"}:
                clauses.append([])
            elif token.kind is Kind.WORD and (clauses[-1] or token.word not in _BEFORE_A_VERB):
                clauses[-1].append(token)
        telling = [clause for clause in clauses if len(clause) > 1 and clause[0].stance is not Stance.ASIDE]
        telling = [clause for clause in telling if clause[0].is_verb or clause[0].stance is Stance.OCCASION]
        telling = [clause for clause in telling if len(clause) > 2 or clause[0].stance is not Stance.WANTED]
        telling = [clause for clause in telling if _COPULAS.isdisjoint(token.word for token in clause)]
        return [(" ".join(token.word for token in clause), clause[0].stance) for clause in telling]


def read_order(text: str, heading: str = "") -> list[Sentence]:
    heading_words = set(re.findall(r"[\w']+", heading.lower().replace("’", "'").replace("don'ts", "don't")))
    is_a_list_of_bans = bool(heading_words & (_CONDEMNED | {"never", "avoid", "don't", "anti", "not"}))
    is_a_list_of_bans = is_a_list_of_bans and len(heading_words) < 5 and not heading_words & {"and", "always"}
    lead = heading.strip(" .:…")
    if _OCCASIONS.intersection(lead.lower().split()[-1:]) or heading.endswith(("...", "…")):
        text = f"{lead} {text}"  # a heading such as "Ask me if" begins the sentence under it
    opening = Stance.FORBIDDEN if is_a_list_of_bans else Stance.WANTED
    if heading_words & {"ask", "approval", "confirm"} and len(heading_words) < 5:
        opening = Stance.OCCASION
    sentences = [Sentence([])]
    for token in _with_bare_commands(_tokens(text[:LONGEST_ORDER])):
        last = sentences[-1].tokens[-1:]
        if token.word in (".", "!", "?") or (token.word == "\n" and last and last[0].word != ":"):
            sentences.append(Sentence([]))
        elif token.word != "\n" and (last or token.kind is not Kind.MARK):
            sentences[-1].tokens.append(token)
    sentences = [sentence for sentence in sentences if sentence.tokens]
    for n, sentence in enumerate(sentences):
        _mark_verbs(sentence.tokens)
        _mark_stances(sentence.tokens, opening if n == 0 else Stance.WANTED)
    return sentences


def is_a_name(word: str) -> bool:
    """By its shape it may be a program's or a library's."""
    is_english = word.lower() in STOP_WORDS | _BEFORE_A_VERB | CHOOSING | _ENDS_A_PHRASE
    is_english = is_english or (not word.istitle() and bool(_ENGLISH_ENDING.search(word.lower())))
    return len(word) > 2 and (not is_english or "-" in word or word == "requests")


def is_script(word: str) -> bool:
    return bool(_SCRIPT.search(word))


def is_file(word: str) -> bool:
    return bool(_FILE.search(word))


def _tokens(text: str) -> list[Token]:
    tokens: list[Token] = []
    for piece in _PIECE.finditer(_NOT_WORDING.sub("", text)):
        before = tokens[-1].word if tokens else ""
        quoted = piece["quote"] or piece["single"]
        if piece["mark"]:
            tokens.append(Token(piece["mark"], Kind.MARK))
        elif piece["word"]:
            tokens += _bare(piece["word"], before)
        elif quoted:
            kind = _kind_of_code(quoted.strip(), "")
            is_a_command = kind is Kind.COMMAND and (quoted.split()[0] in catalogue().programs or is_script(quoted))
            if not is_a_command and (" " in quoted or (kind is Kind.CODE and not _SYMBOL.search(quoted))):
                kind = Kind.QUOTE
            tokens.append(Token(quoted.strip(), kind))
        else:
            for line in (piece["span"] or piece["block"] or "").splitlines():
                line = line.strip().removeprefix("$ ")
                kind = _kind_of_code(line, before)
                if line and (piece["span"] or kind is Kind.COMMAND):
                    tokens.append(Token(line, kind, is_marked=True))
    return tokens


def _bare(word: str, before: str) -> list[Token]:
    if word.startswith("(") and word.endswith(")"):
        return [Token("(", Kind.MARK), *_bare(word[1:-1], "("), Token(")", Kind.MARK)]
    if re.fullmatch(r"[*_\[]*[\w'’-]*[^\W_][*_\]]*", word) and not word.startswith("__"):
        word = word.strip("*_[]")
    if re.match(r"--?[A-Za-z]", word):
        return [Token(word, Kind.FLAG)]
    if re.fullmatch(r"[A-Z][a-z]+\.js", word):
        return [Token(word.replace(".", ""), Kind.WORD)]  # a product, and no file
    has_a_path = word.endswith("/") or word.startswith(("./", "~/", "/", ".")) or "*" in word or word.count("/") > 1
    if _PATH.fullmatch(word) and (is_file(word) or is_script(word) or ("/" in word and has_a_path)):
        return [Token(word, _kind_of_code(word, before))]
    is_a_keyword = word.removesuffix("s") in catalogue().keywords and before in CHOOSING | {"avoid", "than"}
    is_a_keyword = is_a_keyword and not (
        word in ("print", "assert", "require", "switch") and before in ("never", "not", "or")
    )
    if is_a_keyword:
        return [Token(word.removesuffix("s"), Kind.CODE)]
    if _SYMBOL.search(word):
        return [Token(word, Kind.CODE)]
    is_a_plugin = word.partition("-")[0] in catalogue().programs - catalogue().everyday_words - {"git"}
    if (
        word in catalogue().programs | _CONDEMNED
        or is_a_plugin
        or (before in _RUNNING and word.islower() and "-" in word)
    ):
        return [Token(word, Kind.WORD)]
    return [Token(part, Kind.WORD) for part in re.findall(r"[\w'’]+|[❌🚫✅]", word)]


def _kind_of_code(code: str, before: str) -> Kind:
    words = re.sub(r"^(?:[A-Z_]+=\S*\s+)+", "", code).split()
    if not words:
        return Kind.CODE
    first, is_run = words[0], before in _RUNNING
    if re.match(r"--?[A-Za-z]", first):
        return Kind.FLAG
    is_program = first in catalogue().programs and first not in _CODE_WORDS and words[1:2] != ["="]
    if (
        re.fullmatch(r"\.\w+", code)
        and before in ("use", "call", "using", "calling", "leave", "no", "as")
        and not re.search("env|git|rc$|ignore", code)
    ):
        return Kind.CODE
    if len(words) == 1 and _PATH.fullmatch(first) and (is_file(first) or "/" in first):
        is_started = is_script(first) and (not is_file(first) or first.endswith(".sh") or before in CHOOSING)
        return Kind.COMMAND if is_run or is_started else Kind.PATH
    if is_program or (is_script(first) and _PATH.fullmatch(first)):
        return Kind.COMMAND
    is_shaped_so = re.fullmatch(r"[a-z./][\w./-]*", first) and first not in _CODE_WORDS
    is_shaped_so = is_shaped_so and (is_run or not re.search(r"^v\d|^\w+_\w+ ", code))
    has_arguments = len(words) > 1 and re.fullmatch(r"--?[a-zA-Z].*|[a-z][\w:./-]*|<[\w-]+>", words[1])
    if is_shaped_so and (is_run or (has_arguments and not re.search(r"[(){};]| = ", code))):
        return Kind.COMMAND
    return Kind.CODE


def _with_bare_commands(tokens: list[Token]) -> list[Token]:
    """Joins the words of a command that is written without backticks."""
    joined: list[Token] = []
    place = 0
    while place < len(tokens):
        token = tokens[place]
        length = _length_of_command(tokens[place : place + 12], "".join(each.word for each in joined[-1:]))
        if length:
            words = [token.word or token.text, *(each.text for each in tokens[place + 1 : place + length])]
            token = Token(" ".join(words), Kind.COMMAND)
        joined.append(token)
        place += length or 1
    return joined


def _length_of_command(tokens: list[Token], before: str) -> int:
    """How many of them, from the first, are one command."""
    known, first = catalogue(), tokens[0]
    is_known, is_run = first.word in known.programs, before in _RUNNING
    is_unknown = is_run and not is_known and first.kind is Kind.WORD and first.text.islower() and is_a_name(first.word)
    is_unknown = is_unknown and not any(known.with_topic({each.stem}) for each in tokens[:3])
    if not is_known and not is_unknown and (first.kind is not Kind.COMMAND or first.is_marked):
        return 0
    takes_any_word = is_run and (is_unknown or first.word in WITH_SUBCOMMANDS | {"make", "just", "task"})
    length = 1
    while length < len(tokens) and _is_argument(tokens, length, may_be_any_word=takes_any_word and length == 1):
        length += 1
    is_a_product = first.word in WITH_SUBCOMMANDS and length == 1 and first.text.istitle() and before not in CHOOSING
    if is_a_product:
        return 0
    if first.word not in known.everyday_words or is_run or before == "system":
        return length
    is_sure = length > 1 and first.text.islower() and tokens[1].kind in (Kind.WORD, Kind.FLAG)
    if is_sure or (before in CHOOSING - {"never", "not", "no", "or", "of"} and first.text.islower()):
        return length
    return 0


def _is_argument(tokens: list[Token], place: int, *, may_be_any_word: bool) -> bool:
    token, known = tokens[place], catalogue()
    if token.is_marked or token.kind in (Kind.MARK, Kind.QUOTE):
        return False
    if token.kind is not Kind.WORD or token.text in known.subcommands | known.programs:
        return True
    if token.word in STOP_WORDS | _ENDS_A_PHRASE | _NEGATIONS | {"instead", "rather"} or token.word.endswith("ly"):
        return False
    is_before_a_flag = any(each.kind is Kind.FLAG and not each.is_marked for each in tokens[place + 1 : place + 2])
    return is_before_a_flag or (may_be_any_word and is_a_name(token.word))


def _mark_verbs(tokens: list[Token]) -> None:
    for place, token in enumerate(tokens):
        before = tokens[place - 1] if place else Token("", Kind.MARK)
        after = tokens[place + 1] if place + 1 < len(tokens) else Token("", Kind.MARK)
        follows_an_adverb = before.is_verb and (
            before.word.endswith("ly") or before.word in ("ever", "auto", "re", "hand")
        )
        is_in_place = before.kind is Kind.MARK or before.word in _BEFORE_A_VERB or follows_an_adverb
        is_plural = token.word.endswith("s") and not token.word.endswith("ss")
        is_a_participle = token.word.endswith("ed") or token.word == "built"
        token.is_verb = is_in_place and not is_a_participle and (not is_plural or before.word in _OCCASIONS)
        token.is_verb = token.is_verb or (token.word.endswith("ing") and before.word in ("by", "from", "for", "of"))
        token.ends_a_phrase = after.kind is Kind.MARK or after.word in _ENDS_A_PHRASE or after.word.endswith("ly")
        token.ends_a_phrase = token.ends_a_phrase and (after.word != ":" or place > 1)


def _mark_stances(tokens: list[Token], stance: Stance) -> None:
    words = [token.word for token in tokens]
    outside: list[Stance] = []
    main = stance
    for place, word in enumerate(words):
        before, after = words[max(0, place - 1)], "".join(words[place + 1 : place + 2])
        starts_a_clause = place == 0 or tokens[place - 1].kind is Kind.MARK or before in ("and", "but", "so")
        is_compared = (word, after) in (("instead", "of"), ("rather", "than")) or (
            word in ("over", "to")
            and not {"prefer", "favor", "favour"}.isdisjoint(words[:place])
            and before != "prefer"
        )
        if word == "over" and 0 < place < len(tokens) - 1:
            is_compared = is_compared or (tokens[place - 1].is_marked and tokens[place + 1].is_marked)
        is_an_opening = stance is Stance.OCCASION or (stance is Stance.ASIDE and words[0] in _ASIDES)
        if word == "(":
            outside.append(stance)
        elif word == ")" and outside:
            stance = outside.pop()
        elif word in _NEGATIONS and after in ("forget", "limited", "hesitate"):
            stance = main = Stance.WANTED
        elif word == "with" and "replace" in words[:place]:
            stance = Stance.FORBIDDEN if _NEGATIONS.intersection(words[: words.index("replace")]) else Stance.WANTED
        elif word in _NEGATIONS | _CONDEMNED or is_compared or word == "replace":
            if stance is not Stance.ASIDE:
                stance = Stance.FORBIDDEN
        elif word == "without":
            stance = Stance.REQUIRED if stance is Stance.FORBIDDEN else Stance.FORBIDDEN
        elif word in _OCCASIONS:
            stance = Stance.OCCASION
        elif word in _ASIDES or (word in ("it", "they") and starts_a_clause and place):
            stance = Stance.ASIDE
        elif word in (";", "but", "instead", "✅", "→"):
            stance = main = Stance.WANTED
        elif word in ("-", "—", "–") and before not in _NEGATIONS | _CONDEMNED and after not in ("", "-"):
            stance = Stance.WANTED
        elif word in _MODALS - {"only", "first"} or (word in ("use", "run", "call") and starts_a_clause and place):
            if before != ":" or words[0] not in _NEGATIONS | _CONDEMNED:
                stance = Stance.WANTED
        elif word in (",", ":") and is_an_opening and after not in ("", "or", "and") and not outside:
            stance = main
        tokens[place].stance = stance
    _condemn_subjects(tokens)


def _condemn_subjects(tokens: list[Token]) -> None:
    """In "X is forbidden" and "X must never be used", the ban comes after what it bans."""
    words = [token.word for token in tokens]
    for place, word in enumerate(words):
        following = set(words[place + 1 : place + 5])
        is_denied = bool({word, *following} & _NEGATIONS and following & _ACCEPTED)
        if word in _AUXILIARIES and (following & _CONDEMNED or is_denied):
            for token in reversed(tokens[:place]):
                if token.word in (";", ":", "-", "—", "("):
                    break
                token.stance = Stance.FORBIDDEN
