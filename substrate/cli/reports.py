"""Commands that report on the identity."""

from substrate.cli.frame import Commands, Options, Outcome, connect, minute, one_line


def register(commands: Commands) -> None:
    parser = commands.add("diff", diff)
    parser.add_argument("since", nargs="?", default="1970-01-01", help="a date or time; default: the beginning")
    parser.add_argument("until", nargs="?", help="default: now")
    commands.add("learning", learning)


def diff(options: Options) -> Outcome:
    """Show how tattoos, calibrations, rules and what is known of the user changed between two dates."""
    with connect() as substrate:
        reply = substrate.diff(options.since, options.until)
    lines = [f"From {minute(reply.since)} to {minute(reply.until)} UTC:{'' if reply.changes else ' no change.'}"]
    for change in reply.changes:
        lines.append(f"{change.change} {change.kind} {one_line(change.name or change.id)}")
        lines += [
            f"  {sign} {one_line(text, 2000)}" for sign, text in (("-", change.before), ("+", change.after)) if text
        ]
    return Outcome.of(reply, "\n".join(lines))


def learning(options: Options) -> Outcome:
    """Report each calibration's standing, the mistakes before and after it, and the user's pushback by theme."""
    with connect() as substrate:
        reply = substrate.learning()
    lines = [f"{'id':<8}  {'standing':<14}  held  failed  mistakes before  after  principle"]
    lines += [
        f"{c.id[:8]}  {c.standing:<14}  {c.held:>4}  {c.failed:>6}  {c.mistakes_before:>15}  {c.mistakes_after:>5}  "
        + one_line(c.principle, 70)
        for c in reply.calibrations
    ]
    lines = lines if reply.calibrations else ["No calibrations yet."]
    if reply.pushback:
        lines += ["", "Pushback"]
        lines += [
            f"{p.count:>4}  {one_line(p.theme, 40)} ({p.seen_typed} seen typed): {one_line(p.latest, 80)}"
            for p in reply.pushback
        ]
    if reply.reviews:
        lines += ["", "Reviews: " + ", ".join(f"{name} {count}" for name, count in reply.reviews.items())]
    return Outcome.of(reply, "\n".join(lines))
