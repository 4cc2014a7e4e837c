"""What changed between two snapshots, and whom it breaks."""
