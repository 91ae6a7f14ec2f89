"""The built-in triggers. Each imports asyncio only when it runs, as the task that makes one has no use for it."""
