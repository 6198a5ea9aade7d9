title: DNT and KRB, reproduced
author: the dnt_core maintainers
copyright: "2027"

only_build_toc_files: true
exclude_patterns: [.*, _build, runs, notebooks/runs]

# For `jupyter-book build .`. `dnt book` executes the notebooks with papermill instead.
execute:
  execute_notebooks: force
  timeout: -1

parse:
  myst_enable_extensions: [dollarmath, deflist]

sphinx:
  extra_extensions:
    - sphinx-mathjax-offline
    - sphinx.ext.autodoc
    - numpydoc
    - dnt_core.cli.book_extension
  config:
    nb_custom_formats:
      .py: [jupytext.reads, { fmt: "py:percent" }]
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_context: { default_mode: auto }
    html_show_copyright: false
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the formatting code
    nb_code_prompt_hide: Hide the formatting code
    autodoc_typehints: none
    autodoc_member_order: bysource
    default_role: literal
    numpydoc_show_class_members: false
    toc_object_entries: false
    html_theme_options:
      navbar_persistent: [] # or the menu button is dead on a phone
      use_download_button: true
      home_page_in_toc: true
