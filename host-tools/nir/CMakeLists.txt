# Importing NIR graphs, and running data sets through them.
