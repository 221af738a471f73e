"""What runs the user's functions inside the executors, on the engine's own batches."""
