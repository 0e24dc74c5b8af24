"""What the offline pages share: their frame, policy, colours and saving."""
