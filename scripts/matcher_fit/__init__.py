"""Fitting the default matcher's score: its form, the labels, the loss and the report."""
