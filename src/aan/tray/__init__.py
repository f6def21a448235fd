"""The icon in the menu bar or tray."""
