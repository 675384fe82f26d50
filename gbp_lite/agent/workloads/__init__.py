"""The room for workloads' ports, and what ``attach`` does to make them."""
