"""An adapter per agent. No code outside this package names one."""
