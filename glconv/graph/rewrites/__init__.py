"""Changes to a graph that keep its results and make it cheaper to run, one in each file."""
