"""What the front ends share.

A front end parses its format into a `ModelFile` and declares its operators in an `OperatorTable`.
`ImportedNetwork` does the rest: it orders the nodes, reports the unsupported ones, folds constants
and builds a graph for each size of the inputs. `builders/` has the operators that formats share.
"""
