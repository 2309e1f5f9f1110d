"""HTML pages and exports, made from finished results."""
