# Everything that building Weft needs, for people without root or Debian. docs/install.md has the commands.
name: weft
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cli11
  - cmake >=3.25
  - cxx-compiler
  - fmt
  - gmock
  - gtest
  - libarchive
  - libdeflate
  - libiconv
  - libpcap
  - make
  - ninja
  - nlohmann_json
  - openmpi
  - pkg-config
  - rdma-core
  - tomlplusplus
  - zlib
