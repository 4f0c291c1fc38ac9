# To publish, set Settings > Pages > Source to "GitHub Actions" once.
name: Book

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1" # Weekly, since libraries change when the project does not

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # Debian, for its Chromium
    timeout-minutes: 45
    env:
      COMPANION_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v7
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run
      - run: cp _build/book.pdf _build/html/
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  # What a plain `pip install` brings today. A failure here does not hold back the book.
  newest:
    runs-on: ubuntu-latest
    container: python:3.15 # The newest that torch supports
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - run: git config --global --add safe.directory "$PWD"
      - run: make test-newest

  publish:
    if: github.event_name == 'push'
    needs: check
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: github-pages
      # Colab and Binder read from GitHub, so their notebooks go to a branch that holds nothing else.
      - name: Replace the branch "launch"
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tar -xf artifact.tar ./_launch
          cd _launch
          git init --quiet --initial-branch launch
          git add .
          git -c user.name='github-actions[bot]' \
              -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
              commit --quiet -m "Notebooks for Colab and Binder, from $GITHUB_SHA"
          gh auth setup-git
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" launch
      - id: deploy
        uses: actions/deploy-pages@v5
