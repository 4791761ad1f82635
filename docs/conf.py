"""Settings for Sphinx."""

from importlib.metadata import version as installed_version

project = "markovgames"
release = installed_version(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
html_show_copyright = False
html_theme_options = {"page_width": "1150px"}
