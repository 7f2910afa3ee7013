name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:

concurrency: pages

jobs:
  build:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
          cache: pip
          cache-dependency-path: requirements.lock
      - run: make book
      - name: Push the notebooks that the Binder and Colab buttons open
        working-directory: _build/book/launch
        env:
          TOKEN: ${{ github.token }}
        run: |
          git init --quiet --initial-branch launch
          git add .
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --quiet --message "Launch files for $GITHUB_SHA"
          git push --force "https://x-access-token:$TOKEN@${GITHUB_SERVER_URL#https://}/$GITHUB_REPOSITORY" launch
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/book/html

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
