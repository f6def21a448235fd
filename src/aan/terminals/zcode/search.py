"""The steps of the search, run as a program. It stops at the results, and never sends Return."""

import sys
from collections.abc import Callable
from typing import Any

from aan.errors import AanError
from aan.terminals.zcode import BUNDLE
from aan.terminals.zcode.accessibility import App, Element

_ESCAPE, _A, _V = 53, 0, 9
_INPUTS = ("AXComboBox", "AXTextField")
"""Never an AXTextArea, which may be the chat box."""
_STEP = 0.1


def search(app: App, title: str) -> None:
    try:
        _attempt(app, title)
    except AanError:  # the panel was slow, or another window came to the front
        _attempt(app, title)


def _attempt(app: App, title: str) -> None:
    app.activate()
    _require(_wait(app, app.is_front, 4), "ZCode did not come to the front.")
    if _field(app) or _named(app, ("AXMenu",), lambda name: name in ("More", "更多")):
        app.key(_ESCAPE)
        _wait(app, lambda: not _field(app), 2)
    button = _require(
        _wait(app, lambda: _named(app, ("AXButton",), _is_search), 4), "ZCode shows no Search button."
    )
    app.press(button)
    if not _wait(app, lambda: _field(app), 2):  # a press can succeed and do nothing
        app.click(button)
    _focus(app)
    if tasks := _named(app, ("AXRadioButton",), lambda name: name in ("Tasks", "任务")):
        app.press(tasks)
        app.pause(0.3)  # the panel is built again
    field = _focus(app)
    with app.clipboard(title):  # typed characters do not reach this field
        for key in (_A, _V):
            _require(app.get(field, "AXFocused"), "ZCode's search field lost the focus.")
            app.key(key, command=True)
        _require(_wait(app, lambda: app.get(field, "AXValue") == title, 3), "ZCode did not take the title.")


def _is_search(name: str) -> bool:
    return name in ("Search", "搜索") or name.startswith(("Search ⌘", "搜索 ⌘"))


def _named(app: App, roles: tuple[str, ...], fits: Callable[[str], bool]) -> Element | None:
    for element in app.below():
        if app.get(element, "AXRole") in roles:
            names = (app.get(element, name) for name in ("AXTitle", "AXDescription", "AXPlaceholderValue"))
            if any(name and fits(str(name)) for name in names):
                return element
    return None


def _field(app: App) -> Element | None:
    """It often has no name. Then it is the only input near the list of suggestions."""
    if field := _named(app, _INPUTS, lambda name: "Search actions" in name or "搜索操作" in name):
        return field
    near = _named(app, ("AXList",), lambda name: name == "Suggestions")
    for _ in range(4):
        near = near and app.get(near, "AXParent")
        if not near or app.get(near, "AXRole") == "AXWebArea":
            break
        inputs = [e for e in app.below(near) if app.get(e, "AXRole") in _INPUTS and app.get(e, "AXEnabled")]
        if inputs:
            return inputs[0] if len(inputs) == 1 else None
    return None


def _focus(app: App) -> Element:
    field = _require(_wait(app, lambda: _field(app), 8), "ZCode's search did not open.")
    app.set(field, "AXFocused", True)
    if not _wait(app, lambda: app.get(field, "AXFocused"), 1):
        app.click(field)
    _require(
        _wait(app, lambda: app.get(field, "AXFocused"), 2), "ZCode's search field did not take the focus."
    )
    return field


def _wait(app: App, look: Callable[[], Any], seconds: float) -> Any:
    for _ in range(round(seconds / _STEP)):
        if found := look():
            return found
        app.pause(_STEP)
    return None


def _require(found: Any, otherwise: str) -> Any:
    if not found:
        raise AanError(otherwise, "search_failed")
    return found


def main() -> None:
    """Prints nothing if all went well, and else a code and a message."""
    try:
        search(App(BUNDLE, "ZCode"), sys.argv[1])
    except AanError as error:
        print(error.code, error)


if __name__ == "__main__":
    main()
