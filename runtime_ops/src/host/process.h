// What the libraries need of the process that loads them, which each operating system spells differently.
#pragma once

#include <cstddef>
#include <string>

namespace halfpixel::host {

// Keeps this library in memory from now on. A session may outlive the options that loaded it.
void KeepLoaded();

// Memory that the host releases with its own `free`, or null.
void* Allocate(size_t bytes);

// An environment variable as the host has last set it, or nothing.
std::string Variable(const char* name);

}  // namespace halfpixel::host
