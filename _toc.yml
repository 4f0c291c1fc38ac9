format: jb-book
root: book/index
parts:
  - caption: Start here
    chapters:
      - file: book/syllabus
  - caption: The idea
    numbered: 1
    chapters:
      - file: chapters/gaussians
  - caption: The theory
    numbered: 1
    chapters:
      - file: chapters/partitions
      - file: chapters/switching
      - file: chapters/multiclass
      - file: chapters/consistency
      - file: chapters/normalization
      - file: chapters/budget
      - file: chapters/feasible
  - caption: Losses and odds
    numbered: 1
    chapters:
      - file: chapters/losses
      - file: chapters/links
      - file: chapters/coupling
      - file: chapters/sure_loss
  - caption: Training
    numbered: 1
    chapters:
      - file: chapters/truth
      - file: chapters/mnist
      - file: chapters/reproduce
      - file: chapters/methods
      - file: chapters/ten_digits
  - caption: In practice
    numbered: 1
    chapters:
      - file: chapters/right_tool
      - file: chapters/hard_labels
      - file: chapters/own_network
      - file: chapters/audit
      - file: chapters/diagnostic
      - file: chapters/language_model
  - caption: Problems
    chapters:
      - file: chapters/problems_1
      - file: chapters/problems_2
      - file: chapters/problems_3
  - caption: Manual
    chapters:
      - file: book/install
      - file: book/rerun
      - file: book/audit
      - file: book/tables
      - file: book/outputs
      - file: book/estimator
      - file: book/prevalence
      - file: book/evidence
      - file: book/api
      - file: book/speed
      - file: CHANGELOG
      - file: book/contributing
  - caption: Look-up
    chapters:
      - file: book/map
      - file: chapters/errata
      - file: book/questions
      - file: book/notation
      - file: book/bibliography
      - file: book/citing
      - file: book/status
