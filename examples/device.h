#pragma once

#include <cstdlib>
#include <iostream>
#include <string>

/// The device that `--device NAME` asks for, or the CPU. Any other argument ends the program.
inline std::string device_from(int argc, char** argv) {
  if (argc == 1) return "cpu";
  if (argc == 3 && std::string(argv[1]) == "--device") return argv[2];
  std::cerr << "usage: " << argv[0] << " [--device cpu|cuda[:N]|opencl[:N]]\n";
  std::exit(2);
}
