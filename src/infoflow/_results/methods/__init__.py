"""The sentences of `Result.methods`, written from what a result has recorded."""
