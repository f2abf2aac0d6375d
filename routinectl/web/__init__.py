"""`routinectl serve`: a timer, the fire endpoint and a panel, in one process."""
