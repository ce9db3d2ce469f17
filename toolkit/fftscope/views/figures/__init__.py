"""Figures, in Matplotlib alone: no pyplot and no widgets."""
