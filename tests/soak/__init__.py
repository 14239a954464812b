"""Every protocol, impatient clients, live changes, reloads and killed workers, all at once."""
