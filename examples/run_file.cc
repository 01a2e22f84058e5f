// Prints a model's output for an image file, one value a line. docs/deployment.md says how to build it.
#include <cstdio>
#include <fstream>
#include <iterator>

#include "image_model.h"

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: run_file LIBRARY MODEL IMAGE");
  ImageModel model(argv[1], argv[2]);

  std::ifstream image(argv[3], std::ios::binary);
  if (!image) throw std::runtime_error(std::string("cannot read ") + argv[3]);
  const std::vector<uint8_t> file(std::istreambuf_iterator<char>(image), {});

  for (const float value : model.Run(file.data(), file.size())) std::printf("%.9g\n", value);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
