"""Plots, widgets and reports."""
