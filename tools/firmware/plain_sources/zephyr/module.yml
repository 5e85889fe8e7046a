name: wick
build:
  cmake: .
  kconfig: zephyr/Kconfig
