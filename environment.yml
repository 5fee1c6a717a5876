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
  - nodejs
  - openmpi
  - pip
  - pkg-config
  - pybind11
  - python >=3.10
  - rdma-core
  - scikit-build-core
  - tomlplusplus
  - zlib
