"""This machine: folders, files, locks, processes and settings."""
