"""Readers find a data set's files. The core parses them."""
