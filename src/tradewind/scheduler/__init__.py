"""The event loop: feeds the engine, commits its decisions and hands attempts to workers."""
