"""Records of either format into the model."""
