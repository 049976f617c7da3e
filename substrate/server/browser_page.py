"""The page that opens Neo4j Browser with our stylesheet and saved queries.

Browser keeps both in the web browser's local storage, which only a page from its own address can write. So the
managed Neo4j serves a copy of Browser's jar with that one page added.
"""

import json
import logging
import os
import re
import shutil
import zipfile
from pathlib import Path

from substrate.home.folder import cache_folder
from substrate.model.ids import fingerprint
from substrate.server import jars

PAGE = "substrate.html"
_PACKAGE = Path(__file__).parent.parent
FOLDER = next(root / "cypher" / "browser" for root in (_PACKAGE, _PACKAGE.parent) if (root / "cypher").is_dir())
_log = logging.getLogger(__name__)


def source(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def questions() -> dict[str, str]:
    """The saved queries by title. Each starts with its title, as a comment, which is how Browser names it."""
    _, *parts = re.split(r"^// question: (.+)\n", source("questions.cypher"), flags=re.MULTILINE)
    return {title: f"// {title}\n{text.strip()}" for title, text in zip(parts[::2], parts[1::2], strict=True)}


def _style() -> dict[str, dict[str, str]]:
    rules = re.findall(r"^(\S+) \{\n(.*?)^\}", source("style.grass"), re.MULTILINE | re.DOTALL)
    return {selector: dict(re.findall(r'(\S+): "?(.*?)"?;', body)) for selector, body in rules}


def colour(selector: str) -> str:
    """One with no style of its own has that of all nodes, or of all relationships."""
    return _style().get(selector, _style()[selector.partition(".")[0]])["color"]


def class_path() -> list[str]:
    """The copy, to go before Neo4j's own jars. Without it Browser is only plain, so a failure stops nothing."""
    original = next(jar for jar in jars.manifest() if ":neo4j-browser:" in jar.coordinates)
    given = json.dumps({"style": _style(), "questions": list(questions().values())}).replace("<", r"\u003c")
    script = f"<script>{source('start.js')}\nprepare({given});</script>"
    copy = cache_folder() / "browser" / f"{fingerprint(original.sha256, script)}.jar"
    try:
        if not zipfile.is_zipfile(copy):
            _copy_with_page(original.path, copy, script)
    except OSError as error:
        _log.warning("Neo4j Browser will open without its stylesheet: %s", error)
        return []
    return [str(copy)]


def _copy_with_page(original: Path, copy: Path, script: str) -> None:
    copy.parent.mkdir(exist_ok=True)
    draft = copy.with_suffix(f".{os.urandom(4).hex()}")
    try:
        shutil.copyfile(original, draft)
        with zipfile.ZipFile(draft, "a") as jar:
            index = jar.read("browser/index.html").decode()
            jar.writestr(f"browser/{PAGE}", index.replace("</head>", f"{script}</head>"))
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)
