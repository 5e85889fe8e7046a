"""The rules for those who use Wick: operators of their own, and the choice of which operators an app links."""

load(":operators.bzl", _library = "wick_operator_library", _registry = "wick_registry")

_INTERFACE = Label("//:custom_operator")

def wick_operator_library(name, **kwargs):
    """A C++20 library that may include wick/operator.h, and whose WICK_DENSE_OP lines a wick_registry can find.

    Args:
      name: of the library.
      **kwargs: as for cc_library. It is compiled without exceptions and RTTI, unless copts turn them on.
    """
    _library(name = name, interface = _INTERFACE, **kwargs)

def wick_registry(name, libraries = [Label("//:operators")], models = [], operators = [], **kwargs):
    """The table of operators for an app that links //:wick_without_operators. The linker drops all the others.

    Args:
      name: of the resulting C++ library. An app links exactly one.
      libraries: wick_operator_library targets, and //:operators for Wick's own.
      models: .pte files whose operators are listed. One that no library declares fails the build.
      operators: more names, such as "aten::add.out". With neither these nor models, all are listed.
      **kwargs: as for cc_library.
    """
    _registry(
        name = name,
        libraries = libraries,
        models = models,
        operators = operators,
        interface = _INTERFACE,
        # The library is only the table. This way it may stand anywhere among an app's deps.
        alwayslink = True,
        **kwargs
    )
