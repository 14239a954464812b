"""What clients get from tpoold and its peers when they ask for more than there is."""
