"""The work that is timed. Each measure gives one sample, of which less is better."""
