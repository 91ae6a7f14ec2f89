"""Each case measures one kind of growth at the size that it is given."""
