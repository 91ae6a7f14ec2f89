"""All that runs users' code. It never imports the store."""
