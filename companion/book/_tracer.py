"""Log what a process reads of the package. A kernel and its workers load it as sitecustomize."""

import os
import sys


def trace(package: str, path: str) -> None:
    """Append to the file `path` each module run, file opened or folder listed under `package`."""
    log = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    events = {"exec", "open", "os.listdir", "os.scandir"}

    def hook(event: str, args: tuple[object, ...]) -> None:
        if event in events:
            # "exec" passes a module's code, and the other events a path.
            name = str(getattr(args[0], "co_filename", args[0]))
            if name.startswith(package):
                os.write(log, f"{name}\n".encode())

    sys.addaudithook(hook)


if __name__ == "sitecustomize":
    trace(os.environ["COMPANION_TRACED"], os.environ["COMPANION_TRACE"])
