"""The hand check: whether the skin that matched has the shape of a palm, by paired depth or by three lamps."""
