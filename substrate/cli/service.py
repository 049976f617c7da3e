"""Commands that run things."""

from typing import Any

from substrate.cli.common import Commands, Options, Outcome, progress
from substrate.home.folder import Home
from substrate.transport.client import Client
from substrate.transport.launch import read_status


def register(commands: Commands) -> None:
    commands.add("demo", demo).add_argument(
        "--sample", action="store_true", help="instead, build a synthetic identity of twenty weeks' work, and keep it"
    )
    for command in (up, down, status, doctor):
        commands.add(command.__name__, command)
    commands.add("mcp", mcp).add_argument("--folder", help="the project's folder, if it is not the working one")
    parser = commands.add("browse", browse)
    parser.add_argument("--sample", action="store_true", help="show the synthetic sample in place of your identity")
    parser.add_argument("--no-open", action="store_true", help="only print the address, as --json does")


def demo(options: Options) -> Outcome:
    """Watch one agent's memory reach the next, in a home of its own."""
    if options.sample:
        from substrate.cli.sample import run_sample

        return run_sample()
    from substrate.cli.demo import run_demo

    return run_demo(quiet=options.json)


def browse(options: Options) -> Outcome:
    """Open Neo4j Browser on your identity, and say how to sign in."""
    from substrate.cli.browse import run_browse

    if options.sample:
        from substrate.cli.sample import ensure_sample

        ensure_sample()
    return run_browse(Home(), open_it=not (options.no_open or options.json))


def up(options: Options) -> Outcome:
    """Start the service, and wait until the database and the embedder are ready."""
    client = Client(Home(), report=progress)
    client.send({"operation": "ready"}, adopt_settings=True)
    client.close()
    outcome = status(options)
    return outcome._replace(ok=outcome.data["embedder"]["state"] != "failed")


def down(options: Options) -> Outcome:
    """Stop the service and its Neo4j."""
    from substrate.transport import launch

    stopped = launch.stop(Home())
    return Outcome({"stopped": stopped}, "Stopped." if stopped else "It was not running.")


def status(options: Options) -> Outcome:
    """Say what is running, without starting anything."""
    found = read_status(Home())
    return Outcome(found, _describe(found))


def _describe(found: dict[str, Any]) -> str:
    service, neo4j, embedder = found["service"], found["neo4j"], found["embedder"]
    lines = [f"home      {found['home']}"]
    if not service["running"]:
        return "\n".join([*lines, "service   not running; any command that needs it starts it"])
    lines.append(f"service   {service['phase']}, pid {service['pid']}, version {service['version']}")
    lines.append(f"neo4j     {neo4j['uri'] or 'not up yet'}" + (f", pid {neo4j['pid']}" if neo4j["pid"] else ""))
    if neo4j["browser_url"]:
        lines.append(f"browser   {neo4j['browser_url']} (user {neo4j['user']}, password in {neo4j['password_file']})")
    lines.append(f"embedder  {embedder['name']}: {embedder['state']} {embedder['detail']}".rstrip())
    return "\n".join(lines)


def doctor(options: Options) -> Outcome:
    """Check the installation, and name each problem with its remedy."""
    from substrate.cli.doctor import examine

    checks = examine(Home())
    lines = [
        f"{'ok  ' if c.ok else 'FAIL'}  {c.name}: {c.detail}" + (f"\n      {c.remedy}" if c.remedy else "")
        for c in checks
    ]
    ok = all(check.ok for check in checks)
    return Outcome({"ok": ok, "checks": [check._asdict() for check in checks]}, "\n".join(lines), ok)


def mcp(options: Options) -> None:
    """Serve MCP on standard input and output, for an agent's client."""
    from mcp_server.stdio import serve_stdio

    serve_stdio(Home(), options.folder)
