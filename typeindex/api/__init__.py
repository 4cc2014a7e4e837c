"""`Index`: the one door to an index, for programs and for our own command line alike."""
