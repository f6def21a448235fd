"""What `aan doctor` looks at."""
