"""The kernel that nbval starts. It is IPython's, with the marker imported."""

import gc
import sys


def main() -> None:
    gc.disable()  # imports make no garbage
    # ipykernel has no option to leave out its debugger, but does without if this import fails.
    sys.modules["debugpy"] = None  # type: ignore[assignment]
    from ipykernel.kernelapp import IPKernelApp

    app = IPKernelApp.instance()
    app.initialize()  # this opens the sockets, so the client connects during the next imports
    # Importing `child` saves its bytecode, which Python in the sandbox cannot do.
    from rlcourse.grading.running import child, marker  # noqa: F401

    gc.freeze()  # so that no collection walks through IPython and NumPy again
    gc.enable()
    app.start()


if __name__ == "__main__":
    main()
