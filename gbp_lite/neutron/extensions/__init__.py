"""Neutron loads each file here, and looks in it for a class of the file's name."""
