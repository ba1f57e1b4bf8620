"""One encrypted file that holds a whole state folder, and the way back from it."""
