cmake_minimum_required(VERSION 3.20)
project(halfpixel_ops LANGUAGES NONE)

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  unset(CMAKE_CXX_COMPILER CACHE)  # Look again once it is installed.
  message(FATAL_ERROR
    "halfpixel's native libraries need a C++17 compiler (GCC or Clang), and found none that works. Install one:\n"
    "  Debian, Ubuntu: sudo apt install g++\n"
    "  Fedora:         sudo dnf install gcc-c++\n"
    "  macOS:          xcode-select --install\n"
    "  Windows:        MinGW-w64, as docs/install.md says\n")
endif()
enable_language(CXX)
if(MSVC)
  message(FATAL_ERROR "Microsoft's compiler lacks the vector extensions that halfpixel's kernels use. "
    "Build with MinGW-w64, as docs/install.md says.")
endif()

option(HALFPIXEL_WERROR "Treat compiler warnings as errors" OFF)
option(HALFPIXEL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(HALFPIXEL_FUZZ "Add the target `fuzzers`, with the sanitizers (needs Clang)" OFF)
option(HALFPIXEL_CODECS "Build the image decoders whose libraries are found" ON)
option(HALFPIXEL_WEBP "Decode WebP too, if libwebp is found" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The installed libraries load the codecs that they were built with, wherever those are.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# A multiply-add that the compiler fuses on its own changes the result's bits.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow)
if(MINGW)
  # Python's and Node's users have none of GCC's own DLLs.
  add_link_options(-static)
endif()
if(HALFPIXEL_WERROR)
  add_compile_options(-Werror)
endif()
if(HALFPIXEL_FUZZ)
  # Tracing comparisons would make the pixel loops several times slower.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
  add_compile_definitions(HALFPIXEL_FUZZ)
endif()
if(HALFPIXEL_SANITIZE OR HALFPIXEL_FUZZ)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -fno-omit-frame-pointer -g1)
  add_link_options(${sanitizers})
endif()

# The kernels and the op layer, which every binding and test program links.
find_package(Threads REQUIRED)
file(GLOB core_sources CONFIGURE_DEPENDS src/host/*.cc src/kernels/*.cc src/ops/*.cc)
add_library(halfpixel_core STATIC ${core_sources})
target_include_directories(halfpixel_core PUBLIC src)
target_link_libraries(halfpixel_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set(codecs "")
if(HALFPIXEL_CODECS)
  add_subdirectory(src/codecs)
endif()
# For `halfpixel --version`.
list(JOIN codecs "\n" codecs)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/codecs.txt "${codecs}\n")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/codecs.txt DESTINATION halfpixel_ops)

# The inner loops are compiled once for each vector path, and one is chosen at run time.
function(halfpixel_add_kernels name source lanes)
  add_library(halfpixel_${name} OBJECT src/kernels/vector/${source})
  target_include_directories(halfpixel_${name} PRIVATE src)
  target_compile_definitions(halfpixel_${name} PRIVATE HALFPIXEL_KERNELS=k${name}Kernels HALFPIXEL_LANES=${lanes})
  # No vector crosses a file's boundary, so how it would be passed does not matter.
  target_compile_options(halfpixel_${name} PRIVATE -Wno-psabi ${ARGN})
  target_sources(halfpixel_core PRIVATE $<TARGET_OBJECTS:halfpixel_${name}>)
endfunction()

halfpixel_add_kernels(BaselineRow row_kernels.cc 4)
# Ask the compiler: a cross build, or a universal one on macOS, is not for the host's processor alone.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ cstddef HALFPIXEL_X86_TARGETS)
if(HALFPIXEL_X86_TARGETS)
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # On Windows, GCC spills wide vectors with aligned moves, to a stack that it aligns to only 16 bytes.
    set(spills -Wa,-muse-unaligned-vector-move)
  endif()
  set(avx512 ${spills} -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  halfpixel_add_kernels(Avx2Row row_kernels.cc 8 ${spills} -mavx2 -mfma)
  halfpixel_add_kernels(Avx512Row row_kernels.cc 16 ${avx512})
  halfpixel_add_kernels(VnniDot dot_kernels.cc 16 ${avx512} -mavx512vnni)
  set_source_files_properties(src/kernels/vector_path.cc PROPERTIES COMPILE_DEFINITIONS HALFPIXEL_X86_TARGETS)
endif()

# halfpixel_add_binding(<name> SOURCES <files> EXPORTS <symbols>)
# A library in the Python package that a runtime loads, and that exports nothing but <symbols>.
function(halfpixel_add_binding name)
  cmake_parse_arguments(PARSE_ARGV 1 binding "" "" "SOURCES;EXPORTS")
  add_library(${name} SHARED ${binding_SOURCES})
  target_link_libraries(${name} PRIVATE halfpixel_core)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${name})
  if(APPLE)
    list(TRANSFORM binding_EXPORTS PREPEND "LINKER:-exported_symbol,_")
    target_link_options(${name} PRIVATE ${binding_EXPORTS})
  elseif(WIN32)
    file(GENERATE OUTPUT ${exports}.def CONTENT "EXPORTS\n$<JOIN:${binding_EXPORTS},\n>\n")
    target_sources(${name} PRIVATE ${exports}.def)
  else()
    file(GENERATE OUTPUT ${exports}.map CONTENT "{ global: ${binding_EXPORTS}; local: *; };\n")
    target_link_options(${name} PRIVATE LINKER:--version-script=${exports}.map)
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION halfpixel_ops RUNTIME DESTINATION halfpixel_ops)
endfunction()

halfpixel_add_binding(halfpixel_ops SOURCES src/onnxruntime/binding.cc EXPORTS RegisterCustomOps)
file(GLOB delegate_sources CONFIGURE_DEPENDS src/tflite/*.cc)
halfpixel_add_binding(halfpixel_delegate SOURCES ${delegate_sources}
  EXPORTS tflite_plugin_create_delegate tflite_plugin_destroy_delegate)

if(WIN32)
  # A DLL holds no search path, so the codecs' DLLs go beside ours, where every host looks first.
  get_target_property(codec_folders halfpixel_core LINK_LIBRARIES)
  list(TRANSFORM codec_folders REPLACE "/lib/[^/]*$" "/bin")
  install(CODE "
    set(folders \"${codec_folders}\")
    set(CMAKE_GET_RUNTIME_DEPENDENCIES_PLATFORM windows+pe)
    set(CMAKE_GET_RUNTIME_DEPENDENCIES_TOOL objdump)
    set(CMAKE_GET_RUNTIME_DEPENDENCIES_COMMAND \"${CMAKE_OBJDUMP}\")
    file(GET_RUNTIME_DEPENDENCIES LIBRARIES \"$<TARGET_FILE:halfpixel_ops>\" DIRECTORIES \${folders}
      PRE_INCLUDE_REGEXES jpeg png webp sharpyuv zlib PRE_EXCLUDE_REGEXES . RESOLVED_DEPENDENCIES_VAR found)
    file(INSTALL \${found} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/halfpixel_ops\")")
endif()

add_subdirectory(fuzz EXCLUDE_FROM_ALL)
