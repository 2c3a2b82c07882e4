"""From a Model to a Result. Pure: arrays in, arrays out, and no family known by name."""
