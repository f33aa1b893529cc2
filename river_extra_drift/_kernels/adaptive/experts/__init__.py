"""The experts, a file each. `..expert` says what one must provide."""
