"""Statistics and figures from the tables of a vecsim study. DataFrames go in; the simulator is not needed."""
