"""Our own formats: writing them, checking them, and taking them in again."""
