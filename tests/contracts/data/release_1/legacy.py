legacy = 1
