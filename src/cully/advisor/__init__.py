"""The rules behind suggestions, and the lasting fixes that `cully apply` makes."""
