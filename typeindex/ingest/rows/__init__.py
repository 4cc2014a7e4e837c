"""Turns modules into rows, with the pool of processes that decodes them."""
