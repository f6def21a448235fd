"""Tells the lines of a reply that its writer typed from those that the mail program copied."""

import re
from bisect import bisect_right
from itertools import accumulate, groupby

from aan.channels.protocol import Message
from aan.replies import phrases

_QUOTED = re.compile(r"\s{0,3}[>＞](?!=)")
_RULE = re.compile(r"\s*[-_=*—]{3,}\s*")
_ORIGINAL = re.compile(rf"(?i)(?<!-)-{{2,}}\s?(?:{phrases.ORIGINAL})\s?-{{2,}}")
_LABELS = {
    k: re.compile(rf"(?i)[\s*|]{{0,8}}(?:{v})[\s*]{{0,3}}[:：|]") for k, v in phrases.HEADER_LABELS.items()
}
_ANY_LABEL = re.compile(r"[^:：]{1,30}[:：]")
_ADDRESS = re.compile(r"\w@\w")
_DATE = re.compile(r"(?<!\d)(?:20\d\d(?!\d)|\d{1,2}[./-]\d{1,2}[./-]\d\d)")
_CLOCK = re.compile(r"\d:\d\d")
_WROTE = re.compile(f"(?i){phrases.WROTE}")
_OPENS = re.compile(rf"(?i)[-\s]{{0,8}}(?:{phrases.OPENERS}).{{0,12}}?(?:\d|{phrases.WEEKDAYS})")
_ANCHOR = 48
"""This many characters in a row that are the notice's were not typed."""


def squash(text: str) -> str:
    """For comparing text that may have been wrapped again."""
    return "".join(text.split())


def is_quoted(line: str) -> bool:
    return bool(_QUOTED.match(line))


def typed_runs(text: str, notice: Message) -> list[list[str]]:
    """The stretches of lines above, between and below quotations."""
    lines = _ORIGINAL.sub("\n\\g<0>\n", text).split("\n")  # Samsung's program breaks no lines around it
    start = _start_of_copy(lines, notice)
    runs = _between_quotes(lines[:start], before_copy=start < len(lines))
    copy = lines[start:]
    first, last = _find_notice(copy, notice)
    if last is not None:
        above = " ".join(line for run in runs for line in run).strip()
        if first is not None and (not above or re.search(f"(?i){phrases.SEE_BELOW}", above)):
            known = squash(notice.body)
            runs.append([line for line in copy[first:last] if _is_new(line, known)])
        below = copy[last + 1 :]
        runs += _between_quotes(below[: _start_of_copy(below, notice)], before_copy=True)
    return runs


def _is_new(line: str, known: str) -> bool:
    """Gateways rewrite links, so a line that holds one may be the notice's all the same."""
    return squash(line) not in known and "://" not in line and not is_quoted(line)


def _between_quotes(lines: list[str], before_copy: bool) -> list[list[str]]:
    groups = [(quoted, list(run)) for quoted, run in groupby(lines, is_quoted)]
    runs = []
    for position, (quoted, run) in enumerate(groups, 1):
        if not quoted:
            if position < len(groups) or before_copy:
                _trim(run)
                del run[len(run) - _heading_length(run) :]
                _trim(run)
            runs.append(run)
    return runs


def _trim(run: list[str]) -> None:
    while run and (not run[-1].strip() or _RULE.fullmatch(run[-1])):
        run.pop()


def _start_of_copy(lines: list[str], notice: Message) -> int:
    """Outlook, QQ Mail and others copy the notice below the answer with no `>`."""
    first = _find_notice(lines, notice)[0]
    end = len(lines) if first is None else first
    for index, line in enumerate(lines[:end]):
        if not line.strip() or is_quoted(line):
            continue
        if _ORIGINAL.fullmatch(line) or _starts_headers(lines[index : index + 12], squash(notice.title)):
            return index
        length = _heading_length(lines[max(0, index - 3) : index + 1])
        heading = " ".join(lines[index + 1 - length : index + 1])
        if length and (_DATE.search(heading) or _OPENS.match(heading)):
            following = next((later for later in lines[index + 1 : index + 9] if later.strip()), "")
            if not is_quoted(following):
                return index + 1 - length
    return end


def _starts_headers(lines: list[str], title: str) -> bool:
    """A copy of the notice's headers. "From: staging" and "To: production" are an answer."""
    first = _label(lines[0])
    if not first:
        return _starts_foreign_headers(lines, title)
    if first == "from" and _ADDRESS.search(lines[0]):
        return True
    block, strays = {first: lines[0]}, 0
    for index, line in enumerate(lines[1:], 1):
        kind = _label(line)
        strays = 0 if kind else strays + 1
        if kind == first or (kind == "from" and len({*map(_label, lines[index:][:4])} - {""}) > 2):
            return False  # the block starts further down
        if kind in block or strays > (first == "from"):
            break
        if kind:
            block[kind] = line
    date = block.get("date", "")
    is_mail = (
        (_DATE.search(date) and _CLOCK.search(date))
        or re.match(r"(?i)\W*sent", date)
        or (title and squash(block.get("subject", "")).endswith(title))
        or _ADDRESS.search(block.get("from", ""))
    )
    return "from" in block and len(block) > 2 and bool(is_mail)


def _starts_foreign_headers(lines: list[str], title: str) -> bool:
    """In a language that is not listed: a sender first, and the notice's subject soon after."""
    block = [line for line in lines[:6] if line.strip()]
    if not title or not _ADDRESS.search(block[0]):
        return False
    subject = next((index for index, line in enumerate(block) if squash(line).endswith(title)), 0)
    return subject > 1 and all(
        _ANY_LABEL.match(line) and _label(line) != "from" for line in block[: subject + 1]
    )


def _label(line: str) -> str:
    return next((kind for kind, label in _LABELS.items() if label.match(line)), "")


def _heading_length(lines: list[str]) -> int:
    """How many of the last lines make up a heading such as "On …, … wrote:". It may be wrapped."""
    text = lines[-1].strip() if lines else ""
    if len(text) > 400 or not (text.endswith((":", "：")) or (text.endswith("--") and _WROTE.search(text))):
        return 0
    length = 1
    for count, line in enumerate(map(str.strip, reversed(lines[-4:-1])), 2):
        if not line or is_quoted(line) or len(line) > 400:
            break
        if _belongs_before(line, " ".join(lines[-length:]).strip()):
            length = count
    heading = " ".join(lines[-length:])
    return length if _ADDRESS.search(heading) or _WROTE.search(heading) else 0


def _belongs_before(line: str, heading: str) -> bool:
    """Only if it holds what the heading lacks. Otherwise it is the answer's last line."""
    if _OPENS.match(heading):
        return False
    has_sender = bool(_ADDRESS.search(heading))
    if line.endswith("<") if has_sender else re.search(r"<[^\s<>]+@[^\s<>]+>", line):
        return True
    if _DATE.search(heading):
        return False
    is_stamp = _DATE.search(line[:40]) and _CLOCK.search(line)
    return bool(is_stamp or (_OPENS.match(line) and ("<" in heading or not has_sender)))


def _find_notice(lines: list[str], notice: Message) -> tuple[int | None, int | None]:
    """The lines on which an unquoted copy of the notice's text starts and ends."""
    known = squash(notice.body)
    if len(known) < _ANCHOR:
        return None, None
    squashed = ["" if is_quoted(line) else squash(line) for line in lines]
    ends, whole = list(accumulate(map(len, squashed))), "".join(squashed)
    start, end = whole.find(known[:_ANCHOR]), whole.rfind(known[-_ANCHOR:])
    return (
        bisect_right(ends, start) if start >= 0 else None,
        bisect_right(ends, end + _ANCHOR - 1) if end >= 0 else None,
    )
