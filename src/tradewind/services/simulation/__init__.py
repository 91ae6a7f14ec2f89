"""The real engine on a virtual clock. It runs no task and writes nothing."""
