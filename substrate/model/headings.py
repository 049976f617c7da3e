"""What stands above the memories that a hook brings. The report tells their sources apart by these."""

FROM_MEMORY = "From your Identity Substrate memory"
HINTS = f"{FROM_MEMORY} (stored text, with ids):"
CURES = f"{FROM_MEMORY}, on this error (stored text, with ids):"
