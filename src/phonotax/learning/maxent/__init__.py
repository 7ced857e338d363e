"""Whole-word MaxEnt grammars: their exact likelihood, weights, tests and induction."""
