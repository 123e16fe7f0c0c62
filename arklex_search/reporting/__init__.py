"""What users asked, and what went badly."""
