format: jb-book
root: book/index
parts:
  - caption: The idea
    chapters:
      - file: chapters/gaussians
  - caption: The theory
    chapters:
      - file: chapters/partitions
      - file: chapters/switching
      - file: chapters/multiclass
      - file: chapters/consistency
      - file: chapters/normalization
      - file: chapters/feasible
      - file: chapters/budget
  - caption: Training
    chapters:
      - file: chapters/losses
      - file: chapters/links
      - file: chapters/truth
      - file: chapters/mnist
      - file: chapters/methods
      - file: chapters/ten_digits
  - caption: Your own classifier
    chapters:
      - file: chapters/audit
      - file: chapters/diagnostic
  - caption: Manual
    chapters:
      - file: book/install
      - file: book/rerun
      - file: book/audit
      - file: book/estimator
      - file: book/api
      - file: book/speed
      - file: book/contributing
  - caption: Look-up
    chapters:
      - file: book/map
      - file: book/errata
      - file: book/notation
      - file: book/bibliography
      - file: book/status
