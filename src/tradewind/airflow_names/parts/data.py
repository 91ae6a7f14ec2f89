"""The names of variables, connections, hooks, and what providers are built on."""

NAMES: dict[str, dict[str, str]] = {}
MODULES_GONE_FROM_3: frozenset[str] = frozenset()
NAMES_GONE_FROM_3: dict[str, set[str]] = {}
