"""All compiled code: arrays and scalars in, arrays changed in place."""
