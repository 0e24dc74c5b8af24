"""`cully demo`: a scripted stand-in for an agent, at work in a scratch project."""
