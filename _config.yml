title: Probabilistic Consistency
author: The probabilistic-consistency-companion contributors
copyright: "2026"
only_build_toc_files: false

execute:
  # The hook in book/_hooks runs the notebooks under papermill, into chapters/.
  execute_notebooks: "off"

bibtex_bibfiles: [book/references.bib]

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon, sphinx-mathjax-offline]
  local_extensions:
    companion_chapters: book/_hooks
    companion_boxes: book/_hooks
    companion_math: book/_hooks
  recursive_update: true
  config:
    include_patterns: ["book/*.md", "chapters/*.ipynb"]
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []  # with the default, the menu does not open on a phone
      home_page_in_toc: true
    html_show_search_summary: false  # a page opened from disk cannot fetch the excerpts
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_code_prompt_show: Show plotting code
    nb_code_prompt_hide: Hide plotting code
    default_role: code
    autodoc_typehints: none
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    add_module_names: false
    toc_object_entries: false
    napoleon_use_param: false
    napoleon_use_rtype: false
    napoleon_use_ivar: true
    # The book builds offline, so it cannot link to the types of other libraries.
    nitpick_ignore_regex: [["py:class", ".*"]]
    copybutton_prompt_text: '>>> |\.\.\. '
    copybutton_prompt_is_regexp: true
