"""The shipped scenario files, a package so that they are installed too."""
