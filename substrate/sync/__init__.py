"""One memory on several machines, through a git remote or a folder."""
