#include "host/process.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>

#include <cstdlib>
#endif

namespace halfpixel::host {
namespace {

// Its address tells the system which library is meant.
const char kInThisLibrary = 0;

}  // namespace

#ifdef _WIN32

void KeepLoaded() {
  HMODULE library;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &kInThisLibrary,
                     &library);
}

// The host's C runtime uses the process's heap. MinGW's may be the older one, with a heap of its own.
void* Allocate(size_t bytes) { return HeapAlloc(GetProcessHeap(), 0, bytes); }

#else

void KeepLoaded() {
  Dl_info library;
  if (dladdr(&kInThisLibrary, &library)) dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

void* Allocate(size_t bytes) { return std::malloc(bytes); }

#endif

}  // namespace halfpixel::host
