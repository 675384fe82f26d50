"""Makes the stored policy real on one Linux host."""
