"""This process's time zone, as it travels with a call. Hooks load this, so it imports next to nothing."""

import os
import time


def local_zone() -> str:
    """As "+13:00[Pacific/Auckland]". The offset alone serves where the name is not known, here or to the service."""
    minutes = time.localtime().tm_gmtoff // 60
    offset = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    setting = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    if setting.startswith("/"):
        setting = os.path.realpath(setting)
    name = setting.rpartition("zoneinfo/")[2]
    is_a_name = 0 < len(name) <= 64 and name.isascii() and name[0].isalpha()
    return f"{offset}[{name}]" if is_a_name else offset
