"""Baselines that decide a whole round: its servers, offloaded shares, powers, bands and CPUs."""
