"""Plots, widgets and reports."""

from corpuslab.show import plot as plot
