# Where the subject of each released address is now. An address is a page, with or without an anchor.
book/errata: chapters/errata
