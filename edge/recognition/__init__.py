"""Arrays in, scores out. Nothing here touches a file, a clock or the network."""
