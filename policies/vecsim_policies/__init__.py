"""The policies that ship with vecsim. Each is an ordinary plug-in on its public API."""
