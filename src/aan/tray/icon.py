"""Draws the icon, and the colours of its menu."""

import sys

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPalette, QPen, QPixmap

SIZE = 128
_WAITING, _FAILED, _DONE, _OTHER, _CALM = "#d9730d", "#d93a3a", "#22a05b", "#2f6fde", "#8a8f98"
_DOTS = {"waiting": _WAITING, "blocked": _WAITING, "failed": _FAILED, "finished": _DONE, "completed": _DONE}


def dot(state: str) -> QIcon:
    picture = QPixmap(SIZE, SIZE)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(_DOTS.get(state, _CALM)))
        painter.drawEllipse(QRectF(0, 0, SIZE, SIZE).adjusted(30, 30, -30, -30))
    return QIcon(picture)


def with_legible_headings(palette: QPalette) -> QPalette:
    """Headings are disabled entries, which Qt's own style draws almost white on white."""
    palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole.Text, QColor(_CALM))
    return palette


def draw(count: int, waiting: bool, paused: bool = False) -> QIcon:
    """The count, or a ring for none. On macOS it is a template, which the system colours to suit the bar."""
    template = sys.platform == "darwin"
    picture = QPixmap(SIZE, SIZE)
    picture.fill(Qt.GlobalColor.transparent)
    whole = QRectF(0, 0, SIZE, SIZE)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if count:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(_CALM if paused else _WAITING if waiting else _OTHER))
            painter.drawRoundedRect(whole.adjusted(4, 4, -4, -4), 40, 40)
            label = str(count) if count < 100 else "99+"
            font = QFont()
            font.setBold(True)
            font.setPixelSize((96, 78, 52)[len(label) - 1])
            painter.setFont(font)
            painter.setPen(QColor("white"))
            if template:
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationOut)
            painter.drawText(whole, Qt.AlignmentFlag.AlignCenter, label)
        else:
            painter.setPen(QPen(QColor(_CALM), 14))
            painter.drawEllipse(whole.adjusted(20, 20, -20, -20))
    icon = QIcon(picture)
    icon.setIsMask(template)
    return icon
