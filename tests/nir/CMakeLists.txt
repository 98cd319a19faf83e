# Tests of importing NIR graphs.
