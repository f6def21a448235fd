"""Which processes are connected to a server's Unix sockets. Only Linux tells."""

import os
import socket
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress

# See sock_diag(7).
_NETLINK_SOCK_DIAG, _BY_FAMILY, _REQUEST_DUMP = 4, 20, 0x301
_ESTABLISHED, _SHOW_PEER, _PEER = 1 << 1, 4, 2
_ERROR, _DONE = 2, 3


def connected(server: int, candidates: Iterable[int]) -> list[int] | None:
    """Those of the candidates that are. None if this system cannot say."""
    try:
        pairs = _pairs()
    except OSError:
        return None
    others = {pairs[inode] for inode in _sockets(server) if inode in pairs}
    return [pid for pid in candidates if others & _sockets(pid)]


def _sockets(pid: int) -> set[int]:
    found = set()
    with suppress(OSError):
        for name in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                if (target := os.readlink(f"/proc/{pid}/fd/{name}")).startswith("socket:["):
                    found.add(int(target[8:-1]))
    return found


def _pairs() -> dict[int, int]:
    """The inode of each connected socket's other end."""
    if sys.platform != "linux":
        raise OSError("there is no sock_diag")
    request = struct.pack("=BBHIII8x", socket.AF_UNIX, 0, 0, _ESTABLISHED, 0, _SHOW_PEER)
    pairs: dict[int, int] = {}
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(2)
        kernel.send(struct.pack("=IHH8x", 16 + len(request), _BY_FAMILY, _REQUEST_DUMP) + request)
        while True:
            data, start = kernel.recv(1 << 16), 0
            while start < len(data):
                length, kind = struct.unpack_from("=IH", data, start)
                if kind == _ERROR or (kind == _DONE and not pairs):
                    raise OSError("the kernel has no unix_diag")
                if kind == _DONE:
                    return pairs
                inode, attribute, peer = struct.unpack_from("=20xI10xHI", data, start)
                if attribute == _PEER:
                    pairs[inode] = peer
                start += length + 3 & ~3
