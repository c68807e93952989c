"""Tables, made from stored records alone."""
