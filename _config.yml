title: Probabilistic Consistency
author: The probabilistic-consistency-companion contributors
copyright: "2026"
only_build_toc_files: false

execute:
  # The hook in book/_hooks runs the notebooks under papermill, into chapters/.
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  local_extensions:
    companion_chapters: book/_hooks  # puts the folder on the path
  recursive_update: true
  config:
    # In place of Jupyter Book's list, whose sphinx_thebe raises an error on every page.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - companion_chapters
      - companion_boxes
      - companion_downloads
      - companion_math
      - companion_search
    include_patterns: ["CHANGELOG.md", "book/*.md", "chapters/*.ipynb"]
    html_static_path: [book/_static]
    html_css_files: [book.css, idea.css, print.css]
    html_js_files: [book.js, idea.js, search.js]
    html_context: {default_mode: auto}
    html_copy_source: false
    mathjax3_config:
      chtml: {matchFontHeight: false, scale: 1.13}  # one size, also inside a closed fold
      options: {menuOptions: {settings: {inTabOrder: false}}}
    html_theme_options:
      navbar_persistent: []  # with the default, the menu does not open on a phone
      home_page_in_toc: true
      use_download_button: false  # companion_downloads adds buttons that also work from disk
    html_show_search_summary: false  # a page opened from disk cannot fetch the excerpts
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    default_role: code
    autodoc_typehints: none
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    add_module_names: false
    toc_object_entries: false
    napoleon_use_param: false
    napoleon_use_rtype: false
    napoleon_use_ivar: true
    # The book builds offline, so it cannot link to the types of other libraries. The map also
    # names things that the API page leaves out; tests/book/test_notebooks.py checks that they exist.
    nitpick_ignore_regex: [["py:class", ".*"], ["py:obj", "companion.*"]]
    copybutton_prompt_text: '>>> |\.\.\. |\.\.\.$'  # a bare "..." is the empty line after a block
    copybutton_prompt_is_regexp: true
