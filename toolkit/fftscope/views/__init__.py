"""Figures, panels and HTML. Nothing here touches CUDA."""
