"""A length of time in the settings. Every section's module can import this one."""


class Duration(float):
    """Seconds. In the file, a number or a string such as "2m"."""
