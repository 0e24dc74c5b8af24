"""The settings of a project and of the user, and the Cully directory."""
