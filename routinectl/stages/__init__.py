"""The steps of a run: gate, agent and publish, and the tick that looks after them."""
