"""The check of an order that nobody wrote one for.

Only a plain prohibition or condition gets one, on something literal or on a common act. Every word of its clause must
be understood, since a word that is not may be an exception. What this misses is for a model or the person to write.
"""

import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

from substrate.language.literals import MARK, Literal, catalogue, masked
from substrate.triggers import shell
from substrate.triggers.calls import read_call
from substrate.triggers.checks import Check, compile_checks
from substrate.triggers.faults import require_sound
from substrate.triggers.judging import Surroundings, judge
from substrate.triggers.syntax import check_trigger

_MOST_CHECKS = 10
_ONE = rf"{MARK}\d+"
_BEFORE_ONE = r"(?:(?:the|an?|any|bare|plain|raw|new|generated|(?:files?|anything|code) (?:in|under|inside)) )*"
_AFTER_ONE = r"(?: (?:files?|folders?|director(?:y|ies)|dir|flags?|options?|commands?|scripts?|statements?|calls?|types?|lines?|trailers?|comments?|blocks?))?"  # noqa: E501
_THING = rf"{_BEFORE_ONE}{_ONE}{_AFTER_ONE}"
_THINGS = rf"{_THING}(?:(?:,? (?:or|and|nor) |, | ?/ ?){_THING})*"
_BRANCH = rf"(?:the )?(?:main|master|develop|trunk|{_ONE})(?: branch)?"

_CLAUSE_END = re.compile(r"[.!?;](?:\s+|$)|\n\s*(?:[-+] |\d+[.)] |\n)| [-–—]+ |—|[()]|,? (?=but |so |because )")
_SETS_A_CONDITION = r"(?:in|for|when|if|while|inside|during|on|with|unless|except|only|until|where|outside)\b"
_LABEL = re.compile(rf"(?!{_SETS_A_CONDITION}|before |after |never|do not|don't)[\w/&-]+(?: [\w/&-]+){{0,3}}: ")
_POLITE = re.compile(
    rf"[^\w{MARK}]*(?:(?:please|also|and|then|now|from now on|you|we|agents?|make sure (?:to|you)|remember to),? )*"
)
_ALLOWS = re.compile(r"\b(?:except(?:ions?)?|unless|only (?:if|when|for|in)|is (?:fine|ok|okay|allowed|acceptable))\b")
_NEVER = (
    r"(?:(?:must|should|may) (?:not|never)|never(?: ever)?|do not(?: ever)?|don'?t(?: ever)?|avoid|stop|no more|no):? "
)
_ASK_FIRST = r"(?:always )?(?:ask|check with|confirm with)(?: me| the user| first| for permission)* before (?:you )?"
_ALWAYS = r"(?:(?:must|should|always|only) )*"

_VERBS = {
    "run": "run|running|execute|executing|invoke",
    "edit": "(?:hand-)?edit(?:ing)?|modify(?:ing)?|chang(?:e|ing)|touch(?:ing)?|overwrite|write to|alter|update|delete",
    "read": "read(?:ing)?|open(?:ing)?|print|cat|access|look at",
    "stage": "commit(?:ting)?|stage|check in",
    "use": "us(?:e|ing)|call(?:ing)?|add(?:ing)?|writ(?:e|ing)|leav(?:e|ing)|put(?:ting)?|pass(?:ing)?|include|import",
}
_CHANGES = r"(?:mak(?:e|ing) (?:any )?)?(?:code )?(?:changes?|edits?)(?: to)?"
_ANY_VERB = "|".join(_VERBS.values())
_HARMLESS = (
    r"directly|straight|by hand|manually|yourself|here|ever|again|at all|anywhere|please|first|behind|alone|"
    r"under any circumstances|(?:in|for) (?:this|the|our) (?:repo(?:sitory)?|project|code(?:base)?)|in (?:new )?code|"
    r"to (?:a |any )?shared branch(?:es)?"
)


class _UnsureError(Exception):
    """A clause holds words that are not understood."""


def derive(text: str, heading: str | None = None, *, from_a_file: bool = False) -> list[Check]:
    """A rule file is read more warily than a correction: it says much, and its reader has it already."""
    return [replace(check) for check in _derived(text, heading or "", from_a_file)]


@lru_cache(maxsize=20_000)
def _derived(text: str, heading: str, from_a_file: bool) -> tuple[Check, ...]:
    if from_a_file and re.match(_SETS_A_CONDITION, heading.lower()):
        return ()
    return tuple(_Order(text, heading, from_a_file).checks()[:_MOST_CHECKS])


class _Order:
    def __init__(self, text: str, heading: str, from_a_file: bool) -> None:
        self.text, self.literals = masked(text)
        self.heading, self.from_a_file = re.sub(r" *\(.*|\W+$|^\W+", "", heading.lower()), from_a_file
        self.forbidden: set[Literal] = set()

    def checks(self) -> list[Check]:
        found: list[Check] = []
        for clause in _CLAUSE_END.split(self.text):
            clause = " ".join(clause.split()).rstrip(":,")
            try:
                found += self.read(_without(_POLITE, _without(_LABEL, _without(_POLITE, clause))))
            except _UnsureError:
                if _ALLOWS.search(clause):
                    return []
        sound = []
        for check in found:
            with suppress(ValueError):
                check.when, check.needs = (list(map(check_trigger, each)) for each in (check.when, check.needs))
                self.spare_what_it_recommends(check)
                require_sound(check)
                sound += [check] * (check not in sound)
        return sound

    def read(self, clause: str) -> list[Check]:
        if found := re.fullmatch(rf"{_NEVER}(?:(?:manually|directly|just) )?(.+)", clause):
            return self.prohibition(found[1])
        if (found := re.fullmatch(rf"{_ASK_FIRST}(.+)", clause)) and not self.from_a_file:
            return self.prohibition(found[1])
        choice = re.fullmatch(
            rf"{_ALWAYS}((?:use|run) .+?),? (?:and )?(?:not|never|instead of|rather than) (.+)", clause
        )
        if choice and not (self.from_a_file and re.search(rf" (?!with ){_SETS_A_CONDITION}", choice[1])):
            return self.prohibition(choice[2] if re.match(_ANY_VERB, choice[2]) else f"use {choice[2]}")
        if found := re.fullmatch(r"((?:before|after|when(?:ever)?) .+?)[,:] (.+)", clause):
            clause = f"{_without(_POLITE, found[2])} {found[1]}"
        elif self.heading.startswith("before ") and " before " not in clause:
            clause = f"{re.sub(rf'^(?:.*: )?(?={_ONE}$)', 'run ', clause)} {self.heading}"
        if found := re.fullmatch(rf"{_ALWAYS}(?:run )?(.+?)(?: first| locally)? (before|after) (.+)", clause):
            return self.required_step(*found.groups())
        return self.requirement(clause)

    def named(self, words: str) -> list[Literal]:
        return [self.literals[int(number)] for number in re.findall(rf"{MARK}(\d+)", words)]

    def prohibition(self, words: str) -> list[Check]:
        if found := re.match(rf"(?:((?:{_ANY_VERB})(?:(?:,| or|, or) (?:{_ANY_VERB}))*) )?({_THINGS})", words):
            verbs = {kind for kind, said in _VERBS.items() if re.search(rf"\b(?:{said})\b", found[1] or "use")}
            things, rest = self.named(found[2]), words[found.end() :]
            self.forbidden.update(things)
            checks = [self.against(verb, thing) for verb in sorted(verbs) for thing in things]
        else:
            checks, rest = self.acts(words)
        return [self.qualified(check, rest) for check in checks]

    def acts(self, words: str) -> tuple[list[Check], str]:
        """Those of "commit or push", and the words after them."""
        for act in catalogue().acts.values():
            if found := re.match(rf"(?:{act.said})(?![\w-])", words):
                check, rest = Check.of(act.model_dump()), words[found.end() :]
                if further := re.match(r",? (?:or|and) ", rest):
                    others, rest = self.acts(rest[further.end() :])
                    return [check, *others], rest
                return [check], rest
        raise _UnsureError

    def against(self, verb: str, thing: Literal) -> Check:
        text = thing.text
        if verb in ("edit", "read") and thing.is_path:
            return Check([f"{verb} {_glob(text)}"])
        if verb == "stage" and thing.is_path and not re.fullmatch(r"\w+\.log", text):
            return Check([f"run git add {text.removeprefix('./')}"])
        if verb in ("edit", "read"):
            raise _UnsureError
        if text.startswith("-") and thing.is_option:
            return Check([f"run * {text}"])
        if thing.is_command or verb == "run":
            return Check([_forbidden_command(text)])
        if text.startswith("mcp__"):
            return Check([f"tool {text}"])
        if re.fullmatch(r"(?i)[a-z-]+-by:?", text):
            return Check(["run git commit"], containing=[text.rstrip(":")])
        return Check([f"write `{code}`" for code in _as_written(text)], outside=[catalogue().prose_files])

    def qualified(self, check: Check, words: str) -> Check:
        """With what follows the thing that is forbidden."""
        while words := words.lstrip():
            for pattern, qualify in _QUALIFIERS:
                if found := re.match(rf"(?:{pattern})(?!\w)", words):
                    qualify(self, check, found[0])
                    words = words[found.end() :]
                    break
            else:
                raise _UnsureError
        return check

    def ignore(self, check: Check, words: str) -> None:
        pass

    def ignore_in_a_correction(self, check: Check, words: str) -> None:
        """A rule file says "unless asked" of what is asked for every day."""
        if self.from_a_file or (words.startswith(("for", "to")) and check.when[0].startswith("run git")):
            raise _UnsureError

    def files(self, words: str) -> list[str]:
        return [_glob(thing.text) for thing in self.named(words)] or [catalogue().test_files]

    def in_files(self, check: Check, words: str) -> None:
        if not check.when[0].startswith("write"):
            raise _UnsureError
        check.when, check.outside = [f"{each} in {glob}" for each in check.when for glob in self.files(words)], []

    def outside_files(self, check: Check, words: str) -> None:
        check.outside = [*check.outside, *self.files(words)]

    def in_messages(self, check: Check, words: str) -> None:
        check.containing += [each[7:-1] for each in check.when if each.startswith("write")]
        if not check.containing:
            return
        check.when, check.outside = ["run git commit"] * ("commit" in words), []
        check.when += ["run gh pr {create,edit}"] * bool(re.search(r"\bpr|pull", words))

    def on_branches(self, check: Check, words: str) -> None:
        if not check.when[0].startswith("run"):
            raise _UnsureError
        check.on = [*re.findall("main|master|develop|trunk", words), *(thing.text for thing in self.named(words))]

    def with_these(self, check: Check, words: str) -> None:
        """An option and its command, whichever comes first."""
        things = self.named(words) or [Literal(self.acts(words.split(" ", 1)[1])[0][0].when[0].removeprefix("run "))]
        self.forbidden.update(things)
        if check.when[0].startswith("run * -") and things[0].is_command:
            check.when = [check.when[0].replace("*", thing.text, 1) for thing in things]
        elif check.when[0].startswith("run") and things[0].text.startswith("-"):
            check.when = [f"{check.when[0]} {thing.text}" for thing in things]
        else:
            raise _UnsureError

    def without_these(self, check: Check, words: str) -> None:
        things = self.named(words)
        if things and all(thing.is_option for thing in things):
            check.unless = [thing.text for thing in things]
            return
        check.needs, *further = self.steps(re.sub(r"^without (?:first )?(?:running )?| first$", "", words))
        if further:
            raise _UnsureError

    def required_step(self, steps: str, order: str, occasion: str) -> list[Check]:
        occasion = re.sub(r"^(?:you |every |each |any |a )*", "", occasion)
        outside = [catalogue().prose_files] * self.from_a_file
        changing = re.fullmatch(rf"(?:{_CHANGES}|{_VERBS['edit']})(?: code)?( {_THINGS})?", occasion)
        if order == "after" and changing:
            since = [_glob(thing.text) for thing in self.named(changing[1] or "")]
            checks = [Check(["finish"], since=since, outside=[] if since else outside)]
        elif order == "after":
            raise _UnsureError
        elif re.fullmatch(
            r"finish(?:ing)?(?: (?:a|the|your) (?:task|turn))?|(?:say(?:ing)? )?(?:you're|you are|are) done", occasion
        ):
            checks = [Check(["finish"], outside=outside)]
        else:
            checks = [replace(check, outside=outside) for check in self.prohibition(occasion)]
        return [replace(check, needs=needs) for needs in self.steps(steps) for check in checks]

    def steps(self, words: str) -> list[list[str]]:
        """Each is needed, and any trigger of one will do."""
        steps, known = [], catalogue().steps.values()
        for part in re.split(r",? and (?:then )?|, (?:then )?", words):
            commands = [each for thing in self.named(part) for each in shell.commands(thing.text) if each.layers]
            triggers = [_step(command.layers[-1]) for command in commands if command.words[0] != "cd"]
            if not re.fullmatch(_THINGS, part):
                kinds = [step for step in known if re.fullmatch(rf"(?:all )?(?:the )?(?:{step.said})", part)]
                if not kinds:
                    raise _UnsureError
                steps.append(kinds[0].triggers())
            elif " or " in part:
                steps.append(triggers)
            else:
                steps += [[trigger] for trigger in triggers]
        for triggers in steps if self.from_a_file else ():
            # An agent that ran the linter by another name has hardly skipped it.
            kinds = [
                step for step in known if re.search(rf"\b(?:{step.said})\b", triggers[0]) and "{" not in triggers[0]
            ]
            triggers += [trigger for step in kinds for trigger in step.triggers()]
        if not steps or not all(steps):
            raise _UnsureError
        return steps

    def requirement(self, clause: str) -> list[Check]:
        """An option that a command must have, or the program that must be used."""
        gives = r"(?:pass|use|add|include|set|give)"
        running = r"(?:to|with|for|on|when(?:ever)?(?: you)?)(?: running| run| calling| using)?"
        if found := re.fullmatch(rf"{_ALWAYS}{gives} ({_THING}) {running} (.+)", clause):
            option, rest = found.groups()
        elif found := re.fullmatch(rf"{_ALWAYS}(?:(?:run|use|call|invoke) )?(.+) with ({_THING})", clause):
            rest, option = found.groups()
        elif found := re.fullmatch(rf"{_ALWAYS}(?:use|run) ({_THING})(?: (?:{_HARMLESS}))*", clause):
            option, rest = found[1], ""
        else:
            raise _UnsureError
        (thing,), is_firm = self.named(option), bool(re.match("always|must|only", clause)) or not self.from_a_file
        if thing.is_option and rest and is_firm:
            tests = Check(catalogue().steps["test"].triggers())
            checks = [tests] if re.fullmatch("(?:the )?tests", rest) else self.prohibition(rest)
            return [replace(check, unless=[thing.text]) for check in checks if check.when[0].startswith("run")]
        if rivals := next((group for group in catalogue().rivals if thing.text in group), None):
            others = [name for name in rivals if Literal(name) not in self.literals or Literal(name) in self.forbidden]
            others = (
                [name for name in others if name != thing.text] if self.from_a_file else [*{*rivals} - {thing.text}]
            )
            if not rest or not self.from_a_file:
                return [Check([f"run {name} {{install,add,ci}}" for name in sorted(others)])]
        layers = shell.layers(thing.text.split())
        if thing.is_command and layers[1:] and is_firm and "python" not in (layers[-1][0], layers[0][0]):
            return [Check([f"run {layers[-1][0]}"])]
        raise _UnsureError

    def spare_what_it_recommends(self, check: Check) -> None:
        """In "`uv run pytest`, never bare `pytest`", the right way would itself be paused."""
        for thing in (each for each in self.literals if each not in self.forbidden and not check.needs):
            check.when = [each for each in check.when if not each.endswith(f" {thing.text}") or not thing.is_option]
            check.when = [each for each in check.when if not (each.startswith("write") and each[7:-1] in thing.text)]
            if not check.when or not thing.is_command:
                continue
            verdicts = judge(compile_checks([([check], [])]), read_call("Bash", thing.text, "/"), Surroundings("/"))
            if any(verdict.breach for verdict in verdicts):
                wrapper, found, _ = thing.text.partition(f" {shell.layers(thing.text.split())[-1][0]}")
                options = [word for word in thing.text.split() if word[0] == "-" and word not in check.when[0].split()]
                check.unless = [*check.unless, wrapper if found else (options or [thing.text])[-1]]


_MESSAGES = r"(?:an? |the |your |any |git )*(?:commit|pr|pull request)s?(?: (?:message|description|bod(?:y|ie))s?)?"
_TESTS = r"(?:the |any |unit )*tests?(?: files?| code)?"
_QUALIFIERS = (
    (_HARMLESS, _Order.ignore),
    (
        rf"[,:] (?!(?:or|and) |{_SETS_A_CONDITION}|{_ONE}$)(?:(?!{_ALLOWS.pattern}).)+$|(?:as|since) (?:it|they) .+",
        _Order.ignore,
    ),
    (rf"(?:in|to|from) {_MESSAGES}(?: (?:or|and) (?:in )?{_MESSAGES})?", _Order.in_messages),
    (rf"(?:on|to|into|onto) {_BRANCH}(?:(?: or |, |/){_BRANCH})*", _Order.on_branches),
    (rf",? ?(?:outside(?: of)?|except(?: in| for)?) (?:{_THINGS}|{_TESTS})", _Order.outside_files),
    (r"in (?:production|non-test|library|application) code", _Order.outside_files),
    (rf"(?:in|under|inside) (?:{_THINGS}|{_TESTS})", _Order.in_files),
    (rf"(?:with|when running) {_THINGS}|when (?:committing|pushing)", _Order.with_these),
    (
        r",? ?(?:without|unless) [^,]*(?:ask|permission|approv|confirm|told|tell|say|request).*",
        _Order.ignore_in_a_correction,
    ),
    (r"without [^,]+", _Order.without_these),
    (r"(?:for|to) [a-z ]+", _Order.ignore_in_a_correction),
)


def _without(opening: re.Pattern[str], clause: str) -> str:
    found = opening.match(clause)
    return clause[found.end() :] if found else clause


def _glob(path: str) -> str:
    """An order may name a path from a folder of its own, so it matches at any depth."""
    glob = re.sub(r"<[^<>]*>|\{[\w-]+\}|\.\.\.", "*", path).removeprefix("./")
    if re.fullmatch(r"\.(?:[a-z]{1,2}|tsx|jsx|sql|json|ya?ml|proto|java|css|snap|lock)", glob):
        return f"*{glob}"
    if glob.startswith(("~", "**", "/etc/", "/usr/", "/var/")) or "/" not in glob.rstrip("/"):
        return glob
    return f"**/{glob.lstrip('/')}"


def _forbidden_command(text: str) -> str:
    commands = shell.commands(re.sub(r"<[^<>\s][^<>]*>|\[[^\[\]]*\]|\.\.\.|…", "", text))
    if len(commands) != 1 or commands[0].outputs or not commands[0].layers:
        raise _UnsureError
    return f"run {' '.join(commands[0].layers[0])}"


def _step(words: list[str]) -> str:
    """Its program and subcommands, without what differs from one use to the next."""
    plain = takewhile(lambda word: re.fullmatch(r"[a-z][\w:-]*", word), words[1:3])
    return " ".join(["run", words[0], *plain])


def _as_written(code: str) -> list[str]:
    """What every use of it has in common: `sleep(5)` is `sleep(`."""
    if code == "any":
        return [": any", "as any", "<any>"]
    start = re.split(r"""\.\.\.|…|(?<=\()(?![A-Za-z_]{6})""", code)[0].strip()
    if len(start) < 3 or "*" in start[:-1] or re.search(r"<[a-z_ -]+>.", start):
        raise _UnsureError
    if re.fullmatch(r"[a-z]+", start):
        # A plain word also stands in comments and strings.
        return [f"{start}(", f"import {start}", f"from {start} import", f"from '{start}'", f'from "{start}"']
    return [start]
