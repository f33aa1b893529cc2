"""The second stage of a self-tuning model inside `Live`, which learns from the answers given."""
