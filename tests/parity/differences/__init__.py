"""Each module lists the DIFFERENCES of one family. The first that covers a call counts."""
