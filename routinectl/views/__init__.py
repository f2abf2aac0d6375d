"""What people are shown, built once for every place that shows it."""
