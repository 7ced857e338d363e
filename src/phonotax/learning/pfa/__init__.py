"""Fitting unrestricted probabilistic automata, by EM and by gradient."""
