"""The errors that a user's input can cause. Each message gives the file, the cause and the fix."""


class NextviewError(Exception):
    """Base of every error about the user's input."""


class ImageError(NextviewError):
    """An image or mask cannot be used."""


class SourceError(NextviewError):
    """A table, folder, video or mesh cannot be enrolled."""


class ModelError(NextviewError):
    """A model cannot be opened, saved or edited."""


class OptionError(NextviewError, ValueError):
    """An argument is out of range or of the wrong kind."""


class RigError(NextviewError):
    """A camera or turntable failed."""
