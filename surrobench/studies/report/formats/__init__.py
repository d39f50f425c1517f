"""The report as HTML, LaTeX, Markdown and terminal output, and the folder that holds it."""
