"""The languages in which symbols are found. A file in any other is compared whole."""

EXTENSIONS = {
    "py": "python", "pyi": "python",
    "js": "javascript", "jsx": "javascript", "mjs": "javascript", "cjs": "javascript",
    "ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "tsx",
    "go": "go", "rs": "rust", "java": "java", "c": "c", "h": "c",
}  # fmt: skip


def language_of(path: str) -> str | None:
    return EXTENSIONS.get(path.rpartition(".")[2]) if "." in path else None
