import os
import subprocess

RETRY = '''"""Waiting between attempts."""

MAX_ATTEMPTS = 5


def backoff_delay(attempt):
    return min(2**attempt, 60)


class Retrier:
    def run(self, job):
        for attempt in range(MAX_ATTEMPTS):
            if job():
                return attempt

    def reset(self):
        self.attempts = 0
'''
SHOP = {
    "shop/net/retry.py": RETRY,
    "shop/cart.py": "def total_price(items):\n    return sum(items)\n\n\ndef run():\n    pass\n",
    "deploy/values.yaml": "replicas: 3\nimage: shop\n",
    ".gitignore": ".env\n",
}


class Repository:
    def __init__(self, path):
        self.path = path
        if not path.exists():
            path.mkdir()
            self.git("init", "-q", "-b", "main")
            self.git("remote", "add", "origin", "https://example.com/team/shop.git")

    def git(self, *arguments, date=None):
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], date) if date else {}
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *map(str, arguments)]
        subprocess.run(command, cwd=self.path, env=os.environ | dates, check=True, capture_output=True)

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def replace(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def commit(self, files=None, date=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "A change", date=date)
