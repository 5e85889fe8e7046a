# The keyword spotter without Bazel. docs/microcontrollers.md has the commands.
cmake_minimum_required(VERSION 3.20)

set(WICK_SOURCES "" CACHE PATH "The folder that `wick firmware` wrote for keywords.pte")
set(CPU_FLAGS "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16" CACHE STRING "Or: -mcpu=cortex-m7 -mfpu=fpv5-sp-d16")

# A real project has these in a toolchain file.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_C_FLAGS "${CPU_FLAGS} -mthumb -mfloat-abi=hard --specs=nano.specs -Os")
set(CMAKE_CXX_FLAGS "${CMAKE_C_FLAGS}")
project(keyword_spotter LANGUAGES C CXX)

add_subdirectory(${WICK_SOURCES} wick)

add_executable(keyword_spotter.elf keyword_spotter.c microphone.c board/meters.c board/semihosting.c board/startup.c)
target_include_directories(keyword_spotter.elf PRIVATE ../..)
target_link_libraries(keyword_spotter.elf PRIVATE wick)
target_link_options(keyword_spotter.elf PRIVATE -nostartfiles -T${CMAKE_CURRENT_SOURCE_DIR}/board/mps2.ld)
