"""Users' code: the classes that plug-ins extend, finding and loading them, and the files they are made of."""
