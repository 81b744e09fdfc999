"""The torch twins of the compiled kernels, for every device but "cpu". Its modules load torch.

They take distances as direct differences, since a float32 matrix product loses whole nats in a
Gaussian exponent. They work in tiles, so memory is the data plus a fixed amount. "cpu:0" is the
CPU too, and is how tests reach them without a card.
"""
