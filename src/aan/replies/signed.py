"""Takes the text out of a signature that wraps it. No signature is checked."""

import re

_OCTET_STRING, _CONSTRUCTED = 0x04, 0x20
_Node = tuple[int, "bytes | list[_Node]"]


def without_pgp(text: str) -> str:
    """RFC 4880, section 7: armour around the text, and "- " before each line that starts with a dash."""
    _, begun, rest = text.partition("-----BEGIN PGP SIGNED MESSAGE-----")
    if not begun or not text.lstrip().startswith(begun):
        return text
    signed = rest.partition("\n\n")[2].partition("\n-----BEGIN PGP SIGNATURE-----")[0]
    return re.sub(r"(?m)^- ", "", signed)


def smime_content(data: bytes) -> bytes:
    """The MIME part inside an opaque S/MIME signature. Raises ValueError for anything else."""
    try:
        node = _read(data, 0)[0]
        # RFC 5652: ContentInfo.content, SignedData.encapContentInfo, eContent
        for position in (1, 0, 2, 1, 0):
            if isinstance(node[1], bytes):
                raise ValueError("not signed data")
            node = node[1][position]
        return _octets(node)
    except IndexError:
        raise ValueError("not signed data") from None


def _read(data: bytes, at: int) -> tuple[_Node, int]:
    """One BER value, and where it ends. Mail programs stream, so a length may be left open."""
    tag, length, at = data[at], data[at + 1], at + 2
    is_open = length == 0x80
    if length > 0x80:
        length, at = int.from_bytes(data[at : at + length - 0x80]), at + length - 0x80
    end = at + length
    if not tag & _CONSTRUCTED:
        return (tag, data[at:end]), end
    children = []
    while data[at : at + 2] != b"\0\0" if is_open else at < end:
        child, at = _read(data, at)
        children.append(child)
    return (tag, children), at + 2 * is_open


def _octets(node: _Node) -> bytes:
    tag, value = node
    if tag & ~_CONSTRUCTED != _OCTET_STRING:
        raise ValueError("not signed data")
    return value if isinstance(value, bytes) else b"".join(map(_octets, value))
