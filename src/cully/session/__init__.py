"""One live run: the launch, the recorder, loop notes and nudges."""
