"""Each kind of document as headings and plain Markdown, with only what its reader would see."""
