"""Files of outside data: traffic, road networks and sites."""
