"""The rules for those who use Wick: operators of their own, the choice of which operators an app links, and firmware."""

load("//tools/firmware:embed.bzl", "model_sources")
load("//tools/firmware:image.bzl", "firmware_image")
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

def wick_firmware(
        name,
        cpu = "cortex-m4",
        models = [],
        operators = [],
        dtypes = [],
        messages = True,
        libraries = [Label("//:operators")],
        deps = [],
        tags = [],
        visibility = None,
        **kwargs):
    """An ELF image that may include wick/firmware.h. It is tagged manual, since it needs a cross compiler.

    Args:
      name: of the image, such as "app.elf".
      cpu: "cortex-m0plus", "rv32imac" or, with a floating-point unit, "cortex-m4", "cortex-m7", "cortex-m33" or
        "cortex-m55".
      models: .pte files whose operators are linked.
      operators: more names, such as "aten::add.out". With neither these nor models, all are linked.
      dtypes: those that operators are compiled for, such as "float32"; by default all. Others are refused at load.
      messages: False leaves out the words of errors, and keeps the checks.
      libraries: as for wick_registry.
      deps: as for cc_binary. The startup code and the linker script are yours to bring.
      tags: of the image.
      visibility: of the image.
      **kwargs: as for cc_binary.
    """
    common = {"tags": tags + ["manual"], "testonly": kwargs.pop("testonly", False)}
    wick_registry(name = name + "_operators", libraries = libraries, models = models, operators = operators, **common)
    kwargs["linkopts"] = kwargs.get("linkopts", []) + ["-lstdc++", "-lm"]
    native.cc_binary(name = name + "_binary", deps = deps + [name + "_operators", Label("//:firmware")], **(kwargs | common))
    firmware_image(
        name = name,
        binary = name + "_binary",
        cpu = cpu,
        dtypes = dtypes,
        messages = messages,
        visibility = visibility,
        **common
    )

def wick_embedded_model(name, model, libraries = [Label("//:operators")], **kwargs):
    """A C library whose NAME.h declares the aligned constant array NAME, and NAME_ARENA_SIZE in capitals.

    Args:
      name: of the library and of the array.
      model: a .pte file. One that firmware could not load fails the build.
      libraries: as for wick_registry. The model's operators say how much memory they need.
      **kwargs: as for cc_library.
    """
    common = {key: kwargs[key] for key in ["tags", "testonly"] if key in kwargs}
    wick_registry(name = name + "_operators", libraries = libraries, models = [model], **common)
    native.cc_binary(name = name + "_embedder", deps = [name + "_operators", Label("//tools/firmware:embedder")], **common)
    model_sources(
        name = name + "_sources",
        array = name,
        embedder = name + "_embedder",
        header = name + ".h",
        model = model,
        source = name + ".c",
        **common
    )
    native.cc_library(name = name, srcs = [name + ".c"], hdrs = [name + ".h"], **kwargs)
