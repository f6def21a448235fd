"""The few calls to macOS that the search needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import AppKit
import ApplicationServices as ax
import Quartz

from aan.errors import AanError

Element = Any
_MOST_ELEMENTS = 20_000


class App:
    def __init__(self, bundle: str, name: str) -> None:
        if not ax.AXIsProcessTrusted():
            message = f"macOS does not let aan use {name}'s search. Run `aan permissions accessibility`."
            raise AanError(message, "not_permitted")
        running = AppKit.NSRunningApplication.runningApplicationsWithBundleIdentifier_(bundle)
        if not running:
            raise AanError(f"{name} is not running. Start it, and try again.", "no_app")
        self.name, self.process = name, running[0]
        self.root = ax.AXUIElementCreateApplication(self.process.processIdentifier())
        self.set(self.root, "AXManualAccessibility", True)  # Electron builds its tree only when asked

    def activate(self) -> None:
        self.process.activateWithOptions_(AppKit.NSApplicationActivateIgnoringOtherApps)

    def pause(self, seconds: float) -> None:
        """The frontmost app is updated only while the run loop runs."""
        AppKit.NSRunLoop.currentRunLoop().runUntilDate_(AppKit.NSDate.dateWithTimeIntervalSinceNow_(seconds))

    def is_front(self) -> bool:
        self.pause(0.01)
        front = AppKit.NSWorkspace.sharedWorkspace().frontmostApplication()
        return bool(front and front.processIdentifier() == self.process.processIdentifier())

    def get(self, element: Element, attribute: str) -> Any:
        failed, value = ax.AXUIElementCopyAttributeValue(element, attribute, None)
        return None if failed else value

    def set(self, element: Element, attribute: str, value: object) -> None:
        ax.AXUIElementSetAttributeValue(element, attribute, value)

    def below(self, top: Element | None = None) -> list[Element]:
        """Everything in an element, or else in the front window."""
        found = [top or self.get(self.root, "AXFocusedWindow") or self.root]
        for element in found:
            if len(found) < _MOST_ELEMENTS:
                found.extend(self.get(element, "AXChildren") or ())
        return found

    def press(self, element: Element) -> None:
        ax.AXUIElementPerformAction(element, "AXPress")

    def click(self, element: Element) -> None:
        x, y, width, height = self._frame(element)
        left, top, across, down = self._frame(self.get(self.root, "AXFocusedWindow"))
        centre = (x + width / 2, y + height / 2)
        if width and left < centre[0] < left + across and top < centre[1] < top + down:
            kinds = (Quartz.kCGEventLeftMouseDown, Quartz.kCGEventLeftMouseUp)
            self._post(
                [Quartz.CGEventCreateMouseEvent(None, k, centre, Quartz.kCGMouseButtonLeft) for k in kinds]
            )

    def key(self, code: int, command: bool = False) -> None:
        events = [Quartz.CGEventCreateKeyboardEvent(None, code, down) for down in (True, False)]
        for event in events:
            Quartz.CGEventSetFlags(event, Quartz.kCGEventFlagMaskCommand if command else 0)
        self._post(events)

    @contextmanager
    def clipboard(self, text: str) -> Iterator[None]:
        """Holds the text for a while. What was there comes back, unless the person has copied since."""
        board = AppKit.NSPasteboard.generalPasteboard()
        saved = []
        for item in board.pasteboardItems() or ():
            saved.append(AppKit.NSPasteboardItem.alloc().init())
            for kind in item.types():
                if (data := item.dataForType_(kind)) is not None:
                    saved[-1].setData_forType_(data, kind)
        board.clearContents()
        board.setString_forType_(text, AppKit.NSPasteboardTypeString)
        ours = board.changeCount()
        try:
            yield
        finally:
            if board.changeCount() == ours:
                board.clearContents()
                board.writeObjects_(saved)

    def _post(self, events: list[Any]) -> None:
        """An event goes to whichever app is in front, which could be an agent's terminal."""
        if not self.is_front():
            raise AanError(f"{self.name} lost the focus, so the search was stopped.", "lost_focus")
        for event in events:
            Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)

    def _frame(self, element: Element) -> tuple[float, float, float, float]:
        position, size = (element and self.get(element, name) for name in ("AXPosition", "AXSize"))
        if not position or not size:
            return 0, 0, 0, 0
        corner = ax.AXValueGetValue(position, ax.kAXValueCGPointType, None)[1]
        extent = ax.AXValueGetValue(size, ax.kAXValueCGSizeType, None)[1]
        return corner.x, corner.y, extent.width, extent.height
