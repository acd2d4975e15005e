"""Radio links, bands and the backhaul."""
