"""Records where a module's untyped values come from, in a second pass over a tree that has been walked."""
