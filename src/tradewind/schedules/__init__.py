"""Time: when runs are due and what they cover. No I/O and no clock."""
