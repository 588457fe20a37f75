"""One module for each part of the desk. A page reads a `Visit`, calls an operation and fills a template."""
