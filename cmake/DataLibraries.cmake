# What the folders after the core need, as the list INGOT_DATA_LIBRARIES.

find_package(ZLIB REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(PkgConfig REQUIRED)
pkg_check_modules(audio REQUIRED IMPORTED_TARGET sndfile samplerate kissfft-float)
pkg_check_modules(files REQUIRED IMPORTED_TARGET libpng libjpeg libexif libzip tomlplusplus)
find_library(INGOT_LIBCSV csv REQUIRED)
set(INGOT_DATA_LIBRARIES ZLIB::ZLIB ICU::uc PkgConfig::audio PkgConfig::files ${INGOT_LIBCSV})
