"""Brings the gettext catalogues up to date with the source, and compiles them.

    python -m scripts.catalogues

It lists the entries that need a translation. Fill them in, in the `.po` file, and run it again.
"""

import io
import re
import sys
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import read_mo, write_mo
from babel.messages.pofile import read_po, write_po

SOURCE = Path(__file__).parent.parent / "src" / "aan"
_METHODS = [("**.py", "python"), ("web/static/*.js", "javascript")]
_OPTIONS = {"web/static/*.js": {"parse_template_string": True}}


def catalogues() -> list[Path]:
    return sorted(SOURCE.glob("locale/*/LC_MESSAGES/aan.po"))


def in_source(source: Path = SOURCE) -> set[str | tuple[str, str]]:
    found = extract_from_dir(source, _METHODS, _OPTIONS, {"_": None, "ngettext": (1, 2)})
    return {message for _, _, message, _, _ in found}


def updated(path: Path, source: Path = SOURCE) -> Catalog:
    """Entries carry no file names or line numbers, so that moving code does not make a catalogue stale."""
    catalogue = read_po(io.BytesIO(path.read_bytes()), abort_invalid=True)
    template = Catalog(creation_date=catalogue.creation_date)
    for message in sorted(in_source(source), key=str):
        template.add(message, ("",) * catalogue.num_plurals if isinstance(message, tuple) else "")
    catalogue.update(template, no_fuzzy_matching=True)
    return catalogue


def write(path: Path, catalogue: Catalog) -> None:
    with path.open("wb") as file:
        write_po(file, catalogue, width=0, sort_output=True, ignore_obsolete=True)
    path.with_suffix(".mo").write_bytes(_compiled(catalogue))


def is_current(path: Path, catalogue: Catalog) -> bool:
    """By its entries and not its bytes, because the header names the version of Babel."""
    written = read_po(io.BytesIO(path.read_bytes()))
    same_ids = {message.id for message in written} == {message.id for message in catalogue}
    return same_ids and _entries(path.with_suffix(".mo").read_bytes()) == _entries(_compiled(catalogue))


def _compiled(catalogue: Catalog) -> bytes:
    write_mo(file := io.BytesIO(), catalogue)
    return file.getvalue()


def _entries(compiled: bytes) -> list[tuple[object, object]]:
    return [(message.id, message.string) for message in read_mo(io.BytesIO(compiled)) if message.id]


def faults(catalogue: Catalog) -> list[str]:
    def kept(text: str) -> set[str]:
        return set(re.findall(r"\{\w*\}|`[^`]*`", text))

    found = []
    for message in filter(lambda message: message.id, catalogue):
        original = message.id[-1] if message.pluralizable else message.id
        for text in message.string if message.pluralizable else [message.string]:
            if not text or message.fuzzy:
                found.append(f"needs a translation: {original}")
            elif kept(text) != kept(original):
                found.append(f"the translation has other fields or commands: {original}")
    return sorted(found)


def main() -> int:
    status = 0
    for path in catalogues():
        catalogue = updated(path)
        write(path, catalogue)
        for fault in faults(catalogue):
            print(f"{path.parent.parent.name}: {fault}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
