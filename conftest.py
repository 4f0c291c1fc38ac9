"""Settings shared by pytest's run of the tests and nbval's run of the notebooks."""


def pytest_collectstart(collector):
    # The references hold text only. Every table and slider also has a text form, which is compared.
    if collector.path.suffix == ".ipynb" and hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)
