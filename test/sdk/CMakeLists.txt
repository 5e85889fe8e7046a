# The examples as an app's project would build them, against each of the SDK's libraries.
cmake_minimum_required(VERSION 3.16)
project(app C CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(wick 0.1 REQUIRED)

foreach(library wick static)
  add_executable(c_${library} denoise.c)
  target_link_libraries(c_${library} wick::${library} m)
  add_executable(cpp_${library} denoise.cc)
  target_link_libraries(cpp_${library} wick::${library})
endforeach()

foreach(library tasks tasks_static)
  add_executable(chat_${library} chat.c)
  target_link_libraries(chat_${library} wick::${library})
endforeach()
