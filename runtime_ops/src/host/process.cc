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

// That older runtime also keeps its own copy of the environment.
std::string Variable(const char* name) {
  std::string text(GetEnvironmentVariableA(name, nullptr, 0), '\0');
  text.resize(GetEnvironmentVariableA(name, text.data(), text.size()));
  return text;
}

#else

void KeepLoaded() {
  Dl_info library;
  if (dladdr(&kInThisLibrary, &library)) dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

void* Allocate(size_t bytes) { return std::malloc(bytes); }

std::string Variable(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? "" : text;
}

#endif

}  // namespace halfpixel::host
