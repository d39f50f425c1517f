"""From the text of a grammar file to checked rules."""
