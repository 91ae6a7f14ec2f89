"""Where the home is, and the settings."""
