"""Whether the cost of a unit of work stays the same when there is ten times as much."""
