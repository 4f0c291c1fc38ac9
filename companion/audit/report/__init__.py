"""Judge the results, and set them out on a page, in a spreadsheet and on the terminal."""
