"""The self-tuning classifiers: experts vote, and a pool weighs the votes by horizon."""
