include(CheckCXXSymbolExists)

find_package(ZLIB QUIET)
find_package(PNG QUIET)
find_package(JPEG QUIET)
if(JPEG_FOUND)
  # Only libjpeg-turbo has this, and IJG's libjpeg gives other pixels.
  set(CMAKE_REQUIRED_LIBRARIES JPEG::JPEG)
  check_cxx_symbol_exists(jpeg_crop_scanline "stdio.h;jpeglib.h" JPEG_IS_TURBO)
endif()

set(missing "")
if(NOT ZLIB_FOUND)
  list(APPEND missing zlib)
endif()
if(NOT PNG_FOUND)
  list(APPEND missing libpng)
endif()
if(NOT JPEG_FOUND OR NOT JPEG_IS_TURBO)
  unset(JPEG_IS_TURBO CACHE)  # Look again once it is installed.
  list(APPEND missing libjpeg-turbo)
endif()
if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR
    "halfpixel's image decoders need the headers of: ${missing}. Install them:\n"
    "  Debian: sudo apt install libpng-dev zlib1g-dev libjpeg62-turbo-dev libwebp-dev\n"
    "  Ubuntu: sudo apt install libpng-dev zlib1g-dev libjpeg-turbo8-dev libwebp-dev\n"
    "  Fedora: sudo dnf install libpng-devel zlib-devel libjpeg-turbo-devel libwebp-devel\n"
    "  macOS:  brew install libpng jpeg-turbo webp\n")
endif()

file(GLOB codec_sources CONFIGURE_DEPENDS *.cc loaders/*.cc)
target_sources(halfpixel_core PRIVATE ${codec_sources})
target_compile_definitions(halfpixel_core PUBLIC HALFPIXEL_CODECS=1)
# By path, since the imported targets are not visible in the folder that defines halfpixel_core.
target_include_directories(halfpixel_core SYSTEM PUBLIC ${PNG_INCLUDE_DIRS} ${JPEG_INCLUDE_DIRS})
target_link_libraries(halfpixel_core PUBLIC ${PNG_LIBRARIES} ${JPEG_LIBRARIES})

# Optional: without it, a WebP file is an error when the model runs.
if(HALFPIXEL_WEBP)
  find_path(WEBP_INCLUDE_DIR webp/demux.h)
  find_library(WEBP_LIBRARY webp)
  find_library(WEBP_DEMUX_LIBRARY webpdemux)
  if(WEBP_INCLUDE_DIR AND WEBP_LIBRARY AND WEBP_DEMUX_LIBRARY)
    target_compile_definitions(halfpixel_core PRIVATE HALFPIXEL_WEBP=1)
    target_include_directories(halfpixel_core SYSTEM PRIVATE ${WEBP_INCLUDE_DIR})
    target_link_libraries(halfpixel_core PUBLIC ${WEBP_DEMUX_LIBRARY} ${WEBP_LIBRARY})
  else()
    message(WARNING "libwebp's headers are missing (libwebp-dev on Debian), so this build reads no WebP files.")
  endif()
endif()
