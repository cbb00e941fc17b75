"""The model file in each of its versions, and exports."""
