"""What owns the windows. These reach a window, never a tab."""
