"""What lies between a user's rows and the kernels, shared by every classifier."""
