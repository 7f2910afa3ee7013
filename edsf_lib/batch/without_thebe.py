"""A Sphinx extension. Jupyter Book always loads Thebe, which we do not use, and whose script raises an error."""

from typing import Any


def setup(app: Any) -> dict[str, bool]:
    for listener in list(app.events.listeners["env-before-read-docs"]):
        if listener.handler.__name__ == "init_thebe_core":  # it adds the script
            app.disconnect(listener.id)
    return {"parallel_read_safe": True}
