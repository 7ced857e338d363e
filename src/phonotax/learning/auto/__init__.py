"""Structure search: tiers, constraints, factors and penalties from the training words alone."""
