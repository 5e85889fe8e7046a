"""The package's exceptions."""


class Error(RuntimeError):
    """Wick refused a file or a call. The message names the cause."""


class InputError(Error, ValueError):
    """A call's inputs do not fit the method. Nothing ran, and the state is as it was."""


class ExportError(Error):
    """A model could not be exported, or its file would not give PyTorch's results. Nothing was written."""
