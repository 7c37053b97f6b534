"""Makes one graph that runs a network at every size of image up to a largest one.

The graph's tensors have room for the largest image, and a smaller one lies in their top left
corner. A hidden input gives the real sizes, and masks keep what lies beyond them out of each sum.

Front ends build a graph only for one size at a time. So `probes` builds many and lines them up,
`formulas` finds how each size follows the image's, and `roomy` writes the graph that does what all
of them do. Whatever it cannot reproduce on every probe is refused. `overlaps` then finds the tiles
for still larger images, if the network is local.
"""
