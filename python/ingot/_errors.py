"""The exceptions that the extension raises."""


class Error(RuntimeError):
    """What Ingot raises: the cause, the lines that built the tensor at fault, and a remedy."""

    __module__ = "ingot"


class InputError(Error):
    """A file or setting that the user supplied is at fault, rather than the program."""

    __module__ = "ingot"
