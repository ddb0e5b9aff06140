"""Sphinx's settings. `make docs` builds the site through tools/build_site.py."""

from importlib.metadata import version as installed_version

project = "stratabench"
author = "The stratabench maintainers"
release = installed_version(project)

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
myst_heading_anchors = 4  # GitHub's anchors, so that one link serves both.
smartquotes = False  # They would print --k as a dash and a k.
highlight_language = "none"

default_role = "py:obj"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # The docstrings give the types in words.
autosummary_generate = False
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # The default garbles `low, high : float`.
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
