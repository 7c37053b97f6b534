"""Every error that a user can cause is an `Error`."""


class Error(Exception):
    """The base of all glconv's errors."""


class ArgumentError(Error, ValueError):
    """An argument has a wrong value or shape."""


class ArgumentTypeError(Error, TypeError):
    """An argument is of a wrong type."""


class ModelError(Error, ValueError):
    """A file is no model that glconv reads, or the model is damaged or incomplete."""


class UnsupportedError(Error, ValueError):
    """A valid model needs something that glconv cannot do in shaders."""


class LimitError(Error, ValueError):
    """The work passes a limit of glconv or of the device profile."""


class PrecisionError(Error, ArithmeticError):
    """A layer's values do not fit the profile's half floats."""


class DeviceError(Error, RuntimeError):
    """No GL context can be made, or the one in use cannot go on."""


class ShaderError(Error, ValueError):
    """The driver refused a shader."""


class MissingExtraError(Error, ImportError):
    """A feature needs packages that are not installed."""
