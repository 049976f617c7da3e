"""`substrate rule`."""

from substrate.cli.frame import Commands, Options, Outcome, connect, given, one_line
from substrate.model.replies import Rules


def register(commands: Commands) -> None:
    rule = commands.group("rule", "Say what agents may write.")
    parser = rule.add("add", add)
    parser.add_argument("action", choices=["refuse", "warn", "hold"])
    parser.add_argument("--agent", help="only this agent")
    parser.add_argument("--project", help="only memories of this project")
    parser.add_argument("--kind", dest="kinds", action="append", metavar="KIND", help="only memories of this kind")
    parser.add_argument("--operation", dest="operations", action="append", metavar="TOOL", help="only this tool")
    parser.add_argument("--pattern", help="only text that this regular expression finds, in any letter case")
    parser.add_argument("--max-depth", type=int, help="only what is deeper")
    parser.add_argument("--check", choices=["secrets", "risky-orders", "all-orders"], help="only what fails this check")
    parser.add_argument("--reason", help="what the agent is told")
    rule.add("list", list_rules)
    rule.add("retire", retire).add_argument("id")
    rule.add("reseal", reseal)


def add(options: Options) -> Outcome:
    """Add a signed rule. It applies to a write that meets all of its conditions."""
    conditions = given(options, "agent", "project", "kinds", "operations", "pattern", "max_depth", "check", "reason")
    with connect(operator=True) as substrate:
        reply = substrate.add_rule(options.action, **conditions)
    return Outcome.of(reply, f"Added rule {reply.id}.")


def list_rules(options: Options) -> Outcome:
    """List the rules in force."""
    with connect() as substrate:
        return _listed(substrate.rules())


def retire(options: Options) -> Outcome:
    """Retire a rule, a default one too."""
    with connect(operator=True) as substrate:
        reply = substrate.retire_rule(options.id)
    return Outcome.of(reply, f"Retired rule {reply.id}.")


def reseal(options: Options) -> Outcome:
    """After the rules were damaged, accept them as they now stand, so that agents can write again."""
    with connect(operator=True) as substrate:
        return _listed(substrate.reseal_rules())


def _listed(reply: Rules) -> Outcome:
    if reply.damaged:
        text = "The rules are damaged, so no agent may write. See `substrate verify`, then `substrate rule reseal`."
        return Outcome.of(reply, text, ok=False)
    return Outcome.of(reply, "\n".join(f"{rule.id:<16}  {one_line(rule.text, 300)}" for rule in reply.rules) or "None.")
