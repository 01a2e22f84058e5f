include(CheckCXXSymbolExists)

file(GLOB codec_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc loaders/*.cc)
set(codecs GIF BMP)

# A codec whose library is missing is left out, and a file of its format is an error when a model runs.
# halfpixel_add_codec(<format> <whether it is found> <pattern of its sources> <Debian's package> <Homebrew's>)
macro(halfpixel_add_codec format found sources debian homebrew)
  if(${found})
    string(TOUPPER ${format} upper)
    list(PREPEND codecs ${format})
    target_compile_definitions(halfpixel_core PRIVATE HALFPIXEL_${upper}=1)
    # By path, since the imported targets are not visible in the folder that defines halfpixel_core.
    target_include_directories(halfpixel_core SYSTEM PUBLIC ${${upper}_INCLUDE_DIRS})
    target_link_libraries(halfpixel_core PUBLIC ${${upper}_LIBRARIES})
  else()
    list(FILTER codec_sources EXCLUDE REGEX "${sources}")
    message(WARNING "This build reads no ${format} files. Install ${debian} on Debian, or ${homebrew} with Homebrew.")
  endif()
endmacro()

if(HALFPIXEL_WEBP)
  find_path(WEBP_INCLUDE_DIRS webp/demux.h)
  find_library(WEBP_LIBRARY webp)
  find_library(WEBP_DEMUX_LIBRARY webpdemux)
  set(WEBP_LIBRARIES ${WEBP_DEMUX_LIBRARY} ${WEBP_LIBRARY})
  if(WEBP_INCLUDE_DIRS AND WEBP_LIBRARY AND WEBP_DEMUX_LIBRARY)
    set(WEBP_FOUND TRUE)
  endif()
endif()
halfpixel_add_codec(WebP WEBP_FOUND "webp" libwebp-dev webp)

find_package(PNG QUIET)
halfpixel_add_codec(PNG PNG_FOUND "png|inflate|huffman" libpng-dev libpng)

find_package(JPEG QUIET)
unset(JPEG_IS_TURBO CACHE)  # It may have been installed since.
if(JPEG_FOUND)
  # Only libjpeg-turbo has this, and IJG's libjpeg gives other pixels.
  set(CMAKE_REQUIRED_LIBRARIES JPEG::JPEG)
  check_cxx_symbol_exists(jpeg_crop_scanline "stdio.h;jpeglib.h" JPEG_IS_TURBO)
endif()
halfpixel_add_codec(JPEG JPEG_IS_TURBO "jpeg" libjpeg-dev jpeg-turbo)

target_sources(halfpixel_core PRIVATE ${codec_sources})
target_compile_definitions(halfpixel_core PUBLIC HALFPIXEL_CODECS=1)
set(codecs ${codecs} PARENT_SCOPE)
