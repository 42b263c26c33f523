"""Studies: the project folder, params files, running notebooks, and checking a report."""
