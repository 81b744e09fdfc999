"""Sphinx settings, for `make docs`."""

import infoflow

project, author, release = "infoflow", "The infoflow developers", infoflow.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
extensions += ["sphinx-mathjax-offline"]  # copies MathJax and its fonts into the site
# The contents stand apart so that every Markdown page is free of directives.
root_doc = "contents"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_typehints = "none"
napoleon_use_ivar = True
default_role = "literal"

html_theme = "furo"
html_title = project
html_static_path, html_css_files = ["_static"], ["math.css"]
html_show_copyright = False
