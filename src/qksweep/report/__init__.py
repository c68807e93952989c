"""Figures, and the page that shows them with the tables."""
