"""Read and import the transcripts that agents keep."""
