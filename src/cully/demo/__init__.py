"""`cully demo`: a scripted stand-in for an agent, and what its user does next, in a scratch project."""
