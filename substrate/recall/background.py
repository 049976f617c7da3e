"""Threads for queries that run while a call does something else. Work here must not wait on more work here."""

from concurrent.futures import ThreadPoolExecutor

background = ThreadPoolExecutor(32, thread_name_prefix="query")
