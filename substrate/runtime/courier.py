"""Release 0.1's hooks start this by name."""

import runpy

runpy.run_module("substrate.transport.spool_sender", run_name="__main__")
