"""The sections on `impact`: how true its answers are, by three oracles, and what they cost."""
