"""What `insight` found, in the words and the JSON that all views share."""
