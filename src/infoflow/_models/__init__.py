"""The law of a variable given others, and its learners. Arrays hold one feature per row."""
