# `edsf book` fills in the pages' results, and the repository's address where there is one.
title: The EDSF book
author: the EDSF book's contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, _build, runs]
execute:
  execute_notebooks: "off"
html:
  home_page_in_navbar: true
  favicon: book/static/icon.svg
parse:
  myst_enable_extensions: [colon_fence, dollarmath]
sphinx:
  recursive_update: true # keeps the theme options that the keys above set
  extra_extensions: [sphinx-mathjax-offline, sphinx.ext.autodoc, sphinx.ext.napoleon, edsf_lib.batch.without_thebe]
  config:
    autodoc_typehints: none
    autodoc_member_order: bysource
    default_role: literal
    napoleon_use_ivar: true
    strip_signature_backslash: true # so that an attribute keeps its last underscore
    html_static_path: [book/static]
    html_context: {default_mode: auto}
    html_css_files: [book.css]
    html_js_files: [book.js]
    myst_heading_anchors: 2
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    html_show_copyright: false
    html_theme_options:
      navbar_persistent: [] # otherwise the phone menu is dead and the search bar doubles
