"""The schedule: run the evals and hand the results to the improve loop."""
