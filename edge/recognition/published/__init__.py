"""The two published methods: LDP + PNN for images, and ST + SIC + MSMCC with collaborative representation."""
