"""Tables, queries and migrations. It decides nothing."""
