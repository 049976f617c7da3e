"""The operations on memories, and the one path that every write takes."""
