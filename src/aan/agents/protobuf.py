"""Reads protobuf messages without their schema: numbers and byte strings, by field number."""


class MalformedError(ValueError):
    pass


class Message:
    """A field that is absent, or of another wire type than the one asked for, has its default."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._strings: dict[int, list[bytes]] = {}
        at = 0
        while at < len(data):
            tag, at = _varint(data, at)
            field, kind = divmod(tag, 8)
            if not field or kind not in (0, 1, 2, 5):
                raise MalformedError(f"field {field} with wire type {kind}")
            if kind == 0:
                self._numbers[field], at = _varint(data, at)
                continue
            length, at = _varint(data, at) if kind == 2 else (8 if kind == 1 else 4, at)
            if at + length > len(data):
                raise MalformedError(f"field {field} runs past the end")
            if kind == 2:
                self._strings.setdefault(field, []).append(data[at : at + length])
            at += length

    def number(self, field: int) -> int:
        return self._numbers.get(field, 0)

    def text(self, field: int) -> str:
        return self._strings.get(field, [b""])[-1].decode("utf-8", "replace")

    def child(self, field: int) -> Message:
        """A message may be written in parts, which are merged."""
        return Message(b"".join(self._strings.get(field, ())))

    def children(self, field: int) -> list[Message]:
        return [Message(data) for data in self._strings.get(field, ())]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for position, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * position
        if byte < 0x80:
            return value % 2**64, at + position + 1
    raise MalformedError("a number has no end")
