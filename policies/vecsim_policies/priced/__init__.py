"""Central policies that split tasks between vehicles and access points that sell slices of their CPU."""
