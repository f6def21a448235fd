"""Presence on Windows, for the session that aan runs in."""

import ctypes
import struct
from collections.abc import Iterator, Mapping
from typing import Any

from aan.system.presence import Reading

_CURRENT_SESSION, _SESSION_INFO_EX = -1, 25
_LOCKED = 0


def readings(env: Mapping[str, str], now: float) -> Iterator[Reading]:
    libraries = vars(ctypes)["windll"]
    yield Reading("Windows", _idle(libraries), _is_locked(libraries))


def _idle(libraries: Any) -> float | None:
    last_input = (ctypes.c_uint32 * 2)(8, 0)  # LASTINPUTINFO: its size, and a tick count
    if not libraries.user32.GetLastInputInfo(last_input):
        return None
    # Ticks wrap every 49 days, and the last input's can be a little ahead of the clock's.
    ticks = ctypes.c_int32(libraries.kernel32.GetTickCount() - last_input[1]).value
    return max(0, ticks) / 1000


def _is_locked(libraries: Any) -> bool:
    buffer, size = ctypes.c_void_p(), ctypes.c_uint32()
    if not libraries.wtsapi32.WTSQuerySessionInformationW(
        None, _CURRENT_SESSION, _SESSION_INFO_EX, ctypes.pointer(buffer), ctypes.pointer(size)
    ):
        return False
    try:
        # WTSINFOEXW: the level, padding to 8 bytes, then the session's id, state and flags.
        level, _, _, flags = struct.unpack("<I4xIii", ctypes.string_at(buffer, 20))
        return bool(level == 1 and flags == _LOCKED)
    finally:
        libraries.wtsapi32.WTSFreeMemory(buffer)
