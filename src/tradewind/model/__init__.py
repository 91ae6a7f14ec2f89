"""Plain records that every layer shares. Instants are timezone-aware and in UTC."""
