"""Fitting factored models to their convex optimum."""
