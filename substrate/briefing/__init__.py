"""What an agent reads before it starts work: gather, budget, render."""
