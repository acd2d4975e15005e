"""Recorded traffic: SUMO floating-car data and configurations, ns-2 mobility and GPS logs."""
