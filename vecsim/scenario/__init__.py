"""From a scenario file to checked, frozen settings in SI units. Nothing else knows about units."""
